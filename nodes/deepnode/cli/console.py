"""The terminal's two streams: the answer goes to stdout, and all else to stderr."""

import logging
import re
import warnings
from collections.abc import Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.text import Text

from deepnode.plumbing.redaction import redact

# A model or a tool must not be able to move the cursor, or to reverse the text of a call that awaits approval.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

out = Console(highlight=False, markup=False, emoji=False)
err = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: "" if found[0] == "\r" else "\N{REPLACEMENT CHARACTER}", text)


def say(text: str, style: str = "") -> None:
    err.print(Text(printable(redact(text)), style))


def markdown(text: str) -> RenderableType:
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown

    rendered = Markdown("", hyperlinks=False)
    # Rich drops whatever looks like HTML, such as the end of List<int>.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    rendered.parsed = parser.parse(printable(text))
    for block in rendered.parsed:
        _keep_marks_as_typed(block.children or [])
    return rendered


def _keep_marks_as_typed(tokens: Sequence[Any]) -> None:
    """Only **bold** words are styled: in 2*3*4 and __init__.py, the marks are the text."""
    styled: list[bool] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("em_open", "strong_open"):
            styled.append(token.markup == "**" and not (before and before.content[-1:].isalnum()))
        is_mark = token.tag in ("em", "strong")
        if is_mark and not (styled.pop() if token.type.endswith("_close") else styled[-1]):
            token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup
        elif token.type == "softbreak":
            token.type = "hardbreak"


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"Warning: {record.getMessage()}", "yellow")


def show_warnings() -> None:
    """Ours are shown. The libraries' are for programmers, and what matters in them reaches the run's result."""

    def show(warning: Warning | str, *_where: object) -> None:
        # This is how provider clients say that a model does not take one of its settings.
        if isinstance(warning, UserWarning) and "ignored" in str(warning):
            say(f"Warning: {warning}", "yellow")

    warnings.showwarning = show  # type: ignore[assignment]
    logging.getLogger().addHandler(logging.NullHandler())
    logging.getLogger("deepnode").addHandler(_Warnings(logging.WARNING))
