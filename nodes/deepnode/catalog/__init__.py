"""The companion nodes, one module each."""
