"""The pure parts of triage, grading and reflection."""
