"""From a request to a stored and queued notification."""
