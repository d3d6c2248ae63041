"""Tools that call an HTTP API with typed arguments."""
