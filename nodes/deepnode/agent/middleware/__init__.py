"""What is always on around each model call and tool call."""
