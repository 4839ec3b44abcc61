"""Finding the cause of a failure by experiment."""
