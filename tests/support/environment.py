"""The variables of a developer's own shell, which must not reach a test."""

_OUTSIDE_SETTINGS = (
    "DEEPNODE_",
    "OPENAI_",
    "ANTHROPIC_",
    "GOOGLE_",
    "GEMINI_",
    "OLLAMA_",
    "OPENROUTER_",
    "LANGSMITH_",
    "OTEL_",
    "TAVILY_",
    "TELEGRAM_",
)


def is_outside_setting(name):
    return name.startswith(_OUTSIDE_SETTINGS) and not name.startswith("DEEPNODE_TEST_")


def without_outside_settings(variables):
    return {name: value for name, value in variables.items() if not is_outside_setting(name)}
