"""Guesses how many tokens a text has."""

BYTES_PER_TOKEN = 3.5


def text_tokens(text: str) -> int:
    """An estimate that needs no tokenizer. Counting bytes keeps it fair for other scripts than Latin."""
    return int((len(text) if text.isascii() else len(text.encode(errors="replace"))) / BYTES_PER_TOKEN)
