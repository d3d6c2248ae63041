"""The life of a run: accepted, queued, executed, decided, stopped or recovered."""
