"""Groups and digests: several notifications wait, and go as one message."""
