"""Jinja2 expressions in settings, and their limits."""
