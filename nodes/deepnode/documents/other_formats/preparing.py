"""Rewrites a file so that anydoc keeps what changes its meaning.

Of all styles, the library reports only bold, italic and struck out, so 10⁵ would become 105. We have no use for the
first two. Here, italic comes to stand for raised text, bold for lowered text, and both together for hidden text.
"""

import re
from io import BytesIO
from zipfile import ZipFile

from lxml import etree

from deepnode.documents.errors import UnreadableError
from deepnode.documents.office.looks import in_font, is_symbol_font
from deepnode.documents.office.package import attribute, tag_of
from deepnode.documents.other_formats.rtf_symbols import with_symbols_written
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
# What the library leaves out, or does not mark, and how to tell that a file has it.
_RTF_GAPS = {"comments": rb"\\annotation\b", "headers or footers": rb"\\(header|footer)[lrf]?\b"}
_NOT_A_PROMPT = "[not(ancestor::*[@presentation:class or @style:display = 'false'])]"
_ODF_GAPS = {
    "comments": "//draw:page/*[local-name() = 'annotation']",
    "charts or embedded files": "//draw:object | //draw:object-ole",
    "headers or footers": "//style:master-page//text:p[normalize-space(text())]" + _NOT_A_PROMPT,
    "text boxes": "//table:table/table:shapes//text:p | //office:spreadsheet//table:table-cell/draw:*//text:p",
    "which rows, columns or sheets are hidden": "//*[@table:visibility != 'visible' or @table:display = 'false']",
    "which slides are hidden": "//*[@presentation:visibility = 'hidden']",
    "which sections are hidden": "//text:section[@text:display != 'true']",
}
_PREFIXES = {name: _ODF(name)[1:-1] for name in ("office", "style", "text", "table", "presentation")} | {
    "draw": _DRAW[1:-1]
}


def prepared(content: bytes, kind: str) -> tuple[bytes, list[str]]:
    """For RTF and OpenDocument: the file, and what it has that its text will not show."""
    if kind == "rtf":
        return _rtf(with_symbols_written(content)), [gap for gap, sign in _RTF_GAPS.items() if re.search(sign, content)]
    gaps: list[str] = []
    with ZipFile(BytesIO(content)) as given, ZipFile(file := BytesIO(), "w") as changed:
        if sum(part.file_size for part in given.infolist()) > limits.UNPACKED_BYTES:
            limit = limits.UNPACKED_BYTES // limits.MEGABYTE
            raise UnreadableError(f"unpacked, it is larger than the limit of {limit} MB. Split it up")
        for name in dict.fromkeys(given.namelist()):
            part = given.read(name)
            # A part that is not markup is encrypted, which the library finds out.
            if name in ("content.xml", "styles.xml") and part.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
                root = etree.fromstring(part, etree.XMLParser(resolve_entities=False))
                gaps += [gap for gap, path in _ODF_GAPS.items() if root.xpath(path, namespaces=_PREFIXES)]
                part = _open_document(root)
            changed.writestr(name, part)
    return file.getvalue(), list(dict.fromkeys(gaps))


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


def _write_symbols(root: etree._Element) -> None:
    fonts = {
        attribute(style.getparent(), "name"): font
        for style in root.iter(f"{_STYLE}text-properties")
        if is_symbol_font(font := (style.get(f"{_STYLE}font-name") or style.get(f"{_FONT}font-family", "")).strip("'1"))
    }
    for span in root.iter(f"{_TEXT}span", f"{_TEXT}p") if fonts else ():
        span.text = in_font(span.text or "", fonts.get(span.get(f"{_TEXT}style-name", ""), ""))


def _write_comments(root: etree._Element) -> None:
    """The library leaves a comment out, or runs its date and its words into the sentence."""
    for comment in list(root.iter(f"{_ODF('office')}annotation")):
        words = " ".join("".join(each.itertext()) for each in comment.iter(f"{_TEXT}p"))
        comment.clear(keep_tail=True)
        comment.tag, comment.text = f"{_TEXT}span", f" [Comment: {words}]"
        if (cell := comment.getparent()) is not None and tag_of(cell) == "table-cell":
            comment.tag = f"{_TEXT}p"
            if len(cell) == 1:  # Without a text of its own, the library would show the cell's value.
                comment.text = attribute(cell, "value") + comment.text
            cell.append(comment)


def _open_document(root: etree._Element) -> bytes:
    _write_symbols(root)
    _write_comments(root)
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
