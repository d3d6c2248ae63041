"""The Schedule and Reminders nodes."""
