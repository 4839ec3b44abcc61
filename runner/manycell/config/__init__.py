"""Reading matrix.yaml into cells and their settings. The entry point is `file.load`."""
