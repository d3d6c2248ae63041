"""An example of a package that adds nodes to deepnode."""
