"""An MCP server with a tool for each workflow."""
