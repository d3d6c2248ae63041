"""The workflow file: reading it, validating it and running it once."""
