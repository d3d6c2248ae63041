"""What a node is: its declaration, settings, events, errors and expressions."""
