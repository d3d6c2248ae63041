"""One module per capability: each turns settings into tools, prompt text and middleware."""
