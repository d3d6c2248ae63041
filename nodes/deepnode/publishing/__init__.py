"""The ways in for other people and programs: OpenAI's protocol, MCP and the public chat page."""
