"""The sandbox: the deployed handlers, fed the events that AWS would send, with no account."""
