"""The core that every Tidings function shares."""

from tidings import compat

compat.install()
