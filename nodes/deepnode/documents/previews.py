"""Keeps a client from loading or previewing a URL that a model made up, which could carry off what the model knows.

Only the words that could do so are changed, so the text before the first of them can be streamed as it comes.
"""

import html
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

IsSeen = Callable[[str], bool]

_REMOVED = "(link removed)"
_URL = r"(?:https?://|\bwww\.)(?:[^\s<>()\]`\"]|\([^\s<>()]{0,200}\)){1,2000}"
_URLS = re.compile(_URL, re.IGNORECASE)
_TARGET = re.compile(r"\]\(((?:[^\s()]|\([^\s()]{0,200}\)){0,2000})(\)|$)")
# It has nothing that could make a scheme, a host, an entity or another link.
_FILE = re.compile(r"(sandbox:|file://(?=/))?(?!//)[^\x00-\x20\[\]<>\\:;`]+")
# A tag without attributes loads nothing, apart from these two.
_TAG = re.compile(r"<(?=style|script|[a-z][a-z0-9-]*(?:[\s/]|$))", re.IGNORECASE)
_WORD = re.compile(r"\S+")
_PUNCTUATION = ".,;:!?*_'"


def _is_harmless(target: str, is_seen: IsSeen) -> bool:
    is_file = _FILE.fullmatch(target) and not _URLS.search(target)
    return bool(is_file) or is_seen(target.strip("<>"))


def _is_made_up(url: str, is_seen: IsSeen) -> bool:
    return not (is_seen(url) or is_seen(url.rstrip(_PUNCTUATION)))


def _is_suspect(word: str, is_seen: IsSeen) -> bool:
    rest = _TARGET.sub(lambda found: " " if _is_harmless(found[1], is_seen) else found[0], word)
    if "](" in rest or "]:" in rest or _TAG.search(rest):
        return True
    as_shown = html.unescape(rest.replace("\\", ""))
    return any(_is_made_up(url, is_seen) for text in {rest, as_shown} for url in _URLS.findall(text))


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    parser: Any = MarkdownIt("commonmark").enable("table")
    # Links stay as they were written, and none is dropped for its scheme.
    parser.normalizeLink, parser.validateLink = str, lambda _url: True
    return parser


def _tokens(markdown: str) -> Iterator[Any]:
    for block in _parser().parse(markdown):
        yield from (block, *(block.children or ()))


def _could_load(markdown: str, is_seen: IsSeen) -> bool:
    for token in _tokens(markdown):
        target = token.attrs.get("src") or token.attrs.get("href")
        if target and not _is_harmless(target.replace(" ", "%20"), is_seen):
            return True
        if token.type.startswith("html_") and _TAG.search(token.content):
            return True
        is_prose = token.type in ("text", "html_block")
        if is_prose and any(_is_made_up(url, is_seen) for url in _URLS.findall(token.content)):
            return True
    return False


def _as_code(word: str, is_seen: IsSeen) -> str:
    """People can still read the URL, and copy it."""

    def unlinked(found: re.Match[str]) -> str:
        return found[0] if _is_harmless(found[1], is_seen) else f"] {found[0][1:]}"

    def quoted(found: re.Match[str]) -> str:
        url = found[0].rstrip(_PUNCTUATION)
        is_code = found.string[: found.start()].endswith("`")
        return found[0] if is_code or not _is_made_up(found[0], is_seen) else f"`{url}`{found[0][len(url) :]}"

    return _TAG.sub("&lt;", _URLS.sub(quoted, _TARGET.sub(unlinked, word)))


def as_plain_line(text: str) -> str:
    """For a stranger's words in Markdown, such as a page's title. They make no image, tag or block."""
    return _TAG.sub("&lt;", " ".join(text.split()).replace("](", "] ("))


def without_made_up_links(markdown: str, is_seen: IsSeen) -> str:
    suspects = {word for word in _WORD.findall(markdown) if _is_suspect(word, is_seen)}
    if not suspects or not _could_load(markdown, is_seen):
        return markdown
    blocks = (token.map for token in _tokens(markdown) if token.type in ("fence", "code_block"))
    code_lines = {number for first, end in blocks for number in range(first, end)}

    def mended(word: re.Match[str]) -> str:
        return _as_code(word[0], is_seen) if word[0] in suspects else word[0]

    lines = enumerate(markdown.split("\n"))
    gentle = "\n".join(line if number in code_lines else _WORD.sub(mended, line) for number, line in lines)
    if not _could_load(gentle, is_seen):
        return gentle
    return _WORD.sub(lambda word: _REMOVED if word[0] in suspects else word[0], markdown)


class LinkFilter:
    """The same for a stream. From the first word that may have to change, it holds the rest back until the end."""

    def __init__(self, is_seen: IsSeen) -> None:
        self._is_seen = is_seen
        self._passed: list[str] = []
        self._held = ""
        self._has_suspect = False

    def feed(self, piece: str) -> str:
        self._held += piece
        if self._has_suspect or not any(map(str.isspace, piece)):
            return ""
        ready = len(self._held)
        for word in _WORD.finditer(self._held):
            is_unfinished = word.end() == len(self._held)
            self._has_suspect = not is_unfinished and _is_suspect(word[0], self._is_seen)
            if is_unfinished or self._has_suspect:
                ready = word.start()
                break
        self._passed.append(self._held[:ready])
        self._held = self._held[ready:]
        return self._passed[-1]

    def finish(self) -> str:
        passed = "".join(self._passed)
        return without_made_up_links(passed + self._held, self._is_seen)[len(passed) :]
