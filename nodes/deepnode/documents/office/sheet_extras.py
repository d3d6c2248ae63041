"""What a sheet has beside its cells: comments, drawings, form controls, and the header and footer of its pages."""

import re
from collections.abc import Iterator

from deepnode.documents import marks
from deepnode.documents.office.cells import marked, rich_text
from deepnode.documents.office.markup import Reader, unescaped
from deepnode.documents.office.package import Element, Package, integer, parsed, tag_of

_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|(.))')
_MARGIN_TEXTS = {
    **dict.fromkeys("LCR", " "),
    "P": "[page]",
    "N": "[pages]",
    "D": "[date]",
    "T": "[time]",
    "A": "[sheet]",
    "F": "[file]",
    "G": marks.not_shown("Picture"),
    "&": "&",
}


def comments(package: Package, part: str, people: dict[str | None, str | None]) -> Iterator[str]:
    threads = set()
    for each in package.linked_xml(part, "threadedComment").iterfind("{*}threadedComment"):
        threads.add(each.get("ref"))
        author = people.get(each.get("personId"))
        yield f"[Comment on {each.get('ref')}] {f'{author}: ' if author else ''}{each.findtext('{*}text', '')}"
    for each in package.linked_xml(part, "comments").iter("{*}comment"):
        if each.get("ref") not in threads:  # A thread has a copy here for old programs.
            text = "".join(marked(rich_text(body)) for body in each.iterfind("{*}text"))
            yield f"[Comment on {each.get('ref')}] {text}"


def drawings(package: Package, part: str, sheet: Element) -> Iterator[str]:
    yield from (Reader(package, drawing).whole() for drawing in package.linked(part, "drawing"))
    for drawing in package.linked(part, "vmlDrawing"):
        # Excel leaves tags open in this part, as in HTML.
        xml = package.read(drawing).replace(b"<br>", b" ")
        root = parsed(xml, is_lenient=True) if b"ObjectType" in xml else None
        yield from map(_control, () if root is None else root.iter("{*}shape"))
    embedded = {each.get("shapeId"): each.get("progId", "") for each in sheet.iter("{*}oleObject")}
    yield from (marks.not_shown("Embedded file", program) for program in embedded.values())
    controls = {each.get("shapeId"): each for each in sheet.iter("{*}control")}
    for each in controls.values():
        yield marks.not_shown("Form control", each.get("name", "")) if "activex" in package.target(part, each) else ""
    if next(sheet.iter("{*}sparkline"), None) is not None:
        yield marks.not_shown("Small charts in cells")


def _control(shape: Element) -> str:
    data = shape.find("{*}ClientData")
    if data is None or (kind := data.get("ObjectType")) in ("Note", "Pict"):
        return ""
    label = " ".join("".join(text for box in shape.iterfind("{*}textbox") for text in box.itertext()).split())
    if kind in ("Checkbox", "Radio"):
        label = f"{marks.tick_box(integer(data.findtext('{*}Checked')) == 1)} {label}".strip()
    elif kind in ("Drop", "List"):
        label = f"choice {data.findtext('{*}Sel', '0')} of {data.findtext('{*}FmlaRange', 'its list')}"
    top = "".join(data.findtext("{*}Anchor", "").split(",")[2:3])
    return label and f"[Form control in row {integer(top) + 1}] {label}"


def margins(sheet: Element) -> Iterator[str]:
    for each in sheet.iterfind("{*}headerFooter/*"):
        yield margin("Header" if tag_of(each).endswith("Header") else "Footer", unescaped(each.text or ""))


def margin(kind: str, typed: str) -> str:
    """One that only repeats the sheet's name or the page's number is left out."""
    if not _MARGIN_CODE.sub("", typed).strip() and "&G" not in typed:
        return ""
    text = _MARGIN_CODE.sub(lambda code: _MARGIN_TEXTS.get(code[1], ""), typed)
    return f"[{kind}] {' '.join(text.split())}"
