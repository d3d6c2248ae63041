"""Stored runs as they are read, and the removal of old ones."""
