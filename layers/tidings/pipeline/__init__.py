"""One notification's life, from its request to its final status. Nothing here knows a feature."""
