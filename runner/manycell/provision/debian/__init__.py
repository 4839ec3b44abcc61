"""Debian's packages, with no apt or dpkg: find them, check them and unpack them in a folder."""
