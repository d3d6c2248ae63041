"""The node inside Pipelit, in place of its own `deep_agent`."""
