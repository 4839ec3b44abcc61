"""Fetching tools and libraries from conda-forge, PyPI and Debian, and keeping them in a cache.

Callers describe what they need as a `Bundle`, and get its folder from a `Provisioner`.
"""
