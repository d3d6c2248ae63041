"""Reading, pairing, measuring and tidying a conversation's messages."""
