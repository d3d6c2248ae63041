"""The Deep Agent as a Langflow component. Langflow finds it through extension.json."""
