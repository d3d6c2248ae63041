"""The knowledge node: its documents, their index, and the search over it."""
