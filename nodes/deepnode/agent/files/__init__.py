"""The files that an execution sees."""
