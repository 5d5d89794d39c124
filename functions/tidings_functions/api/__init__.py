"""The HTTP API: a module per resource, and the parts that they share."""
