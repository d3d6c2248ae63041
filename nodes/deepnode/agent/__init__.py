"""The deep_agent node."""
