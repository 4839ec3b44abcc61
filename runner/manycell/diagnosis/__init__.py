"""Why something failed: the patterns that recognise each kind of failure, stacks and remedies."""
