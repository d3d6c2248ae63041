"""Triage, grading and reflection."""
