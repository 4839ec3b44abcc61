"""The stages of one cell, and the schedulers that run many."""
