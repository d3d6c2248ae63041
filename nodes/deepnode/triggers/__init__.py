"""Starts and stops the triggers of active workflows. What a trigger is, is in `deepnode.spec.triggers`."""
