"""From the text of matrix.yaml to cells and their settings."""
