"""One node's work in a run: whose turn it is, what it is given, what it has done, and its result."""
