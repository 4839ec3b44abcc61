"""The target platforms, as data. Code asks a platform for a property and compares no names."""
