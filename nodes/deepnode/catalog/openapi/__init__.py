"""The `openapi` node: typed tools from an OpenAPI 3 file."""
