"""A module per group of commands. Heavy extras are imported by the command that needs them."""
