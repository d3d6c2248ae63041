"""What a node is given in place of the server's storage."""


class StorageHandle:
    """Stands for the server's storage, and has no methods. Pass it on to `build_deep_agent` or `Conversation`."""
