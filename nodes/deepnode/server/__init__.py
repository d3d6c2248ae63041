"""The HTTP API, and the built canvas."""
