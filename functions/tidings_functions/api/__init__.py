"""The HTTP API: a module of routes and models for each resource."""
