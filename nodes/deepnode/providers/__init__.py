"""Chat models: how to reach each provider, what its calls cost and how it fails."""
