"""Jinja as Tidings runs it: the sandboxed engine, its filters, and the limits on a template's work."""
