"""A run's stored events and model requests: writing them, and following them."""
