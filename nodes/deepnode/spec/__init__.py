"""What a node is: its declaration, settings, steps, events, pauses and errors."""
