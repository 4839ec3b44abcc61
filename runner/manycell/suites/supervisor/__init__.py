"""Watching pytest from outside its process."""
