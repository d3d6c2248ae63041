"""Finds the URLs in a text, and tells whether two spellings lead to the same request."""

import hashlib
import html
import re
from collections.abc import Iterator
from urllib.parse import quote

_REST = r"""[^\s<>"`|\\]"""
_FULL = re.compile(rf"https?://{_REST}{{1,2000}}", re.IGNORECASE)
_ALSO_BARE = re.compile(
    rf"{_FULL.pattern}|(?<![\w@/.-])(?:[a-z0-9-]{{1,63}}\.){{1,8}}[a-z]{{2,24}}\b(?:[/:?]{_REST}{{0,2000}})?",
    re.IGNORECASE,
)
_PARTS = re.compile(r"(?:https?://)?(?:www\.)?([^/?#]*)([^#]*)(.*)", re.IGNORECASE | re.DOTALL)
_NO_MESSAGE = re.compile(r"#(page=\d{1,4})?")
# In prose, Markdown or JSON, a URL may end at any of these.
_MAY_END_IT = re.compile(r"[)\]'*,;}]|[^\x00-\x7f]")
_ENDS_TRIED = 3


def without_fragment(url: str) -> str:
    """What a request for it sends."""
    return url.partition("#")[0].strip()


def url_digest(url: str) -> str:
    """It ignores only a few differences that could carry no message. A page's script can read a fragment."""
    found = _PARTS.match(url.strip())
    assert found is not None
    host, rest = found[1].lower(), found[2].removesuffix("/").replace("/?", "?", 1)
    fragment = "" if _NO_MESSAGE.fullmatch(found[3]) else found[3]
    spelt = host + quote(rest + fragment, safe="%/?:@!$&'()*+,;=[]", errors="replace")
    return hashlib.sha256(spelt.encode(errors="replace")).hexdigest()[:16]


def url_digests(text: str, *, also_bare: bool = False) -> Iterator[str]:
    """Of each way to read each URL. People also write a bare one, such as example.com/prices."""
    for found in (_ALSO_BARE if also_bare else _FULL).finditer(text.replace("\\/", "/")):
        written = found[0]
        cut = [written[: end.start()] for end in _MAY_END_IT.finditer(written)][:_ENDS_TRIED]
        readings = [written, *cut, *([html.unescape(written)] if "&amp;" in written else [])]
        readings += [without_fragment(each) for each in readings if "#" in each]
        yield from map(url_digest, dict.fromkeys([*readings, *(each.rstrip(".,;:!?") for each in readings)]))
