"""The `tidings` command, the sandbox and the starter project."""
