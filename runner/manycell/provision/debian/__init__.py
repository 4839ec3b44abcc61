"""Finding, verifying and unpacking Debian's packages, without apt, dpkg or root."""
