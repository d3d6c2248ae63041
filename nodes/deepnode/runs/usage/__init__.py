"""What runs have spent, and the daily limits on it."""
