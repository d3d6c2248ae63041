"""The node as a program calls it, its conversations, and the bridge from synchronous code."""
