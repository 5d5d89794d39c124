"""The core that every Tidings function shares."""
