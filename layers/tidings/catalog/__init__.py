"""Load, check and render notification types and their templates."""
