"""What all HTTP routes share: who may call them, what they work with, refusals and file transfers."""
