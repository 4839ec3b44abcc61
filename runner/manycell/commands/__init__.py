"""One module for each command, named after it. Its `main` takes an Invocation and the options."""
