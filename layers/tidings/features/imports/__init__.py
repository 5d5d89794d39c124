"""Importing files: a campaign's audience, or users with their devices and suppressions."""
