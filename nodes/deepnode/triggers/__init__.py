"""Starts and stops the triggers of active workflows."""
