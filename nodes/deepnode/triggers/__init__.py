"""The schedule and webhook triggers, and what starts and stops the triggers of active workflows."""
