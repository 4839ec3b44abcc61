"""Reading what a build made."""
