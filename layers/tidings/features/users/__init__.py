"""Users: their profiles, devices and tokens, and exporting or erasing them."""
