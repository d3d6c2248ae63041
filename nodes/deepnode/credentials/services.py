"""The built-in services that take a key, each with its URL and its environment variables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    title: str
    url: str = ""
    key_variables: tuple[str, ...] = ()
    url_variables: tuple[str, ...] = ()
    needs_key: bool = True


PROVIDERS: dict[str, Provider] = {
    "openai": Provider(
        "OpenAI", "https://api.openai.com/v1", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL", "OPENAI_API_BASE")
    ),
    "anthropic": Provider(
        "Anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
    ),
    "google": Provider(
        "Google",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        ("GOOGLE_GEMINI_BASE_URL",),
    ),
    "ollama": Provider("Ollama", "http://localhost:11434", ("OLLAMA_API_KEY",), ("OLLAMA_HOST",), needs_key=False),
    "openrouter": Provider(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        ("OPENROUTER_BASE_URL",),
    ),
    "openai_compatible": Provider("OpenAI-compatible", needs_key=False),
}


SIGN_IN = "sign_in"

# These are sent nowhere. Each is shared with the program that is named here, which signs with it.
SHARED_SECRETS = {
    "webhook": "the program that posts to the webhook",
    "identity": "the site that signs visitors in",
}

# What a stored key can be for, beside the services that node types declare.
# `http` is any API at a URL, and `mcp` an MCP program.
SERVICES: dict[str, Provider] = PROVIDERS | {
    "tavily": Provider("Tavily", "https://api.tavily.com", ("TAVILY_API_KEY",), ("TAVILY_BASE_URL",)),
    "http": Provider("An HTTP API", needs_key=False),
    "mcp": Provider("An MCP program", needs_key=False),
    SIGN_IN: Provider("A sign-in to an MCP server", needs_key=False),
}
