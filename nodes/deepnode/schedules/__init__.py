"""Schedules and reminders: their timetable, the scheduler, and their two nodes."""
