"""From the bytes of a file to its kind and its text."""
