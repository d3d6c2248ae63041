"""What a setting turns on, one module each."""
