"""From a queue message to a provider call, and its outcome on the record."""
