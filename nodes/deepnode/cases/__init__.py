"""Written cases for a workflow: their format, running them and judging them."""
