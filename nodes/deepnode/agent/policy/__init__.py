"""The owner's rules and the safe defaults: whether a call runs, asks or is refused."""
