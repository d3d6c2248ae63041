"""Keys: how they are stored and tried, where each may be sent, and how one is spotted in a setting."""
