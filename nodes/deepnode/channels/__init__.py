"""The inbox and outbox that all channels share, and the built-in channels. See `deepnode.spec.channels`."""
