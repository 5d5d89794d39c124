"""Campaigns: one type sent to a whole audience at a steady pace."""
