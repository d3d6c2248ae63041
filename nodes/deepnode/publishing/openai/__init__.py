"""OpenAI's chat completions protocol, with each workflow as a model."""
