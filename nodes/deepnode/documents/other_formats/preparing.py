"""Rewrites a file so that anydoc keeps what changes its meaning.

Of all styles, the library reports only bold, italic and struck out, so 10⁵ would become 105. We have no use for the
first two. Here, italic comes to stand for raised text, bold for lowered text, and both together for hidden text.
"""

import re
from collections.abc import Callable
from io import BytesIO
from zipfile import ZipFile

from lxml import etree

from deepnode.documents.errors import UnreadableError
from deepnode.documents.html.as_seen import NUMBERED, as_seen, parsed_page
from deepnode.spec import limits

_RTF_WORD = re.compile(rb"\\\\|\\bin(\d+) ?|\\(b|i|super|sub|nosupersub|v|deleted|striked)(\d*)(?![a-zA-Z])")
_RTF_PLAIN, _RTF_NOTHING = rb"\b0\i0", rb"\expnd0"
# What each control word becomes when it turns its style on, and off.
_RTF_STYLES = {
    b"b": (_RTF_NOTHING, _RTF_NOTHING),
    b"i": (_RTF_NOTHING, _RTF_NOTHING),
    b"super": (rb"\b0\i", _RTF_PLAIN),
    b"sub": (rb"\b\i0", _RTF_PLAIN),
    b"nosupersub": (_RTF_PLAIN, _RTF_PLAIN),
    b"v": (rb"\b\i", _RTF_PLAIN),
    b"deleted": (rb"\strike", rb"\strike0"),
    b"striked": (rb"\strike", rb"\strike0"),
}
_ODF = "{{urn:oasis:names:tc:opendocument:xmlns:{}:1.0}}".format
_STYLE, _TEXT, _FONT = _ODF("style"), _ODF("text"), _ODF("xsl-fo-compatible")
_DRAW, _SHOW = _ODF("drawing"), _ODF("presentation")


def prepared(content: bytes, kind: str | None) -> tuple[bytes, bool]:
    """The file, and whether its bold and italic now stand for marks."""
    if kind == "rtf":
        return _rtf(content), True
    if kind in ("odt", "ods", "odp"):
        return _repacked(content, ("content.xml", "styles.xml"), _open_document), True
    if kind == "epub":
        return _repacked(content, (".xhtml", ".html", ".htm"), _chapter), False
    return content, False


def _rtf(content: bytes) -> bytes:
    binary_ends = 0

    def restyled(word: re.Match[bytes]) -> bytes:
        nonlocal binary_ends
        if word.start() < binary_ends:
            return word[0]
        if word[1]:
            binary_ends = word.end() + int(word[1])
        return _RTF_STYLES[word[2]][word[3] == b"0"] if word[2] else word[0]

    return _RTF_WORD.sub(restyled, content)


def _repacked(content: bytes, endings: tuple[str, ...], change: Callable[[bytes], bytes]) -> bytes:
    with ZipFile(BytesIO(content)) as given, ZipFile(file := BytesIO(), "w") as changed:
        if sum(part.file_size for part in given.infolist()) > limits.UNPACKED_BYTES:
            limit = limits.UNPACKED_BYTES // limits.MEGABYTE
            raise UnreadableError(f"unpacked, it is larger than the limit of {limit} MB. Split it up")
        for name in dict.fromkeys(given.namelist()):
            part = given.read(name)
            # A part that is not markup is encrypted, which the library finds out.
            is_changed = name.lower().endswith(endings) and part.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<")
            changed.writestr(name, change(part) if is_changed else part)
    return file.getvalue()


def _open_document(part: bytes) -> bytes:
    root = etree.fromstring(part, etree.XMLParser(resolve_entities=False))
    for style in root.iter(f"{_STYLE}text-properties"):
        for name in ("font-weight", "font-style"):
            style.attrib.pop(_FONT + name, None)
        position, is_hidden = style.get(f"{_STYLE}text-position", ""), style.get(f"{_TEXT}display") == "none"
        if position or is_hidden:
            is_lowered, is_raised = position.startswith(("sub", "-")), re.match("super|[1-9]", position)
            style.set(f"{_FONT}font-weight", "bold" if is_hidden or is_lowered else "normal")
            style.set(f"{_FONT}font-style", "italic" if is_hidden or is_raised else "normal")
    for number, slide in enumerate(root.iterfind(f".//{_DRAW}page"), 1):
        # The library runs the slides together, and starts each with its titles.
        slide.insert(0, title := etree.Element(f"{_DRAW}frame", {f"{_SHOW}class": "title"}))
        etree.SubElement(etree.SubElement(title, f"{_DRAW}text-box"), f"{_TEXT}p").text = f"[Slide {number}]"
    return etree.tostring(root)


def _chapter(part: bytes) -> bytes:
    root = etree.fromstring(part, etree.XMLParser(resolve_entities=False, recover=True))
    # As HTML, an element such as <title/> would never end.
    page = as_seen(parsed_page(etree.tostring(root, method="html", encoding="unicode")))
    for listing in page.xpath(f".//ul[li/@{NUMBERED}]"):
        for element in (listing, *listing):
            element.tag = "div"  # The library would put a bullet before each number.
    return etree.tostring(page, method="xml")
