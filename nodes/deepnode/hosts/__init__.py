"""The node inside other canvases. Each adapter uses only the public API."""
