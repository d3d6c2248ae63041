"""The text and the drawings that the three formats write alike, as Markdown."""

import re

from deepnode.documents import marks
from deepnode.documents.office.charts import chart_text, diagram_text
from deepnode.documents.office.equations import EQUATION_PARTS, equation_part
from deepnode.documents.office.looks import PLAIN, Look, in_font, joined, linked, symbol
from deepnode.documents.office.package import Element, Package, attribute, integer, is_true, tag_of
from deepnode.documents.office.tables import table_text

_UNKNOWN = "Unknown content"
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = {
    **dict.fromkeys(("OLEObject", "oleObj", "objectEmbed", "altChunk"), "Embedded file"),
    **dict.fromkeys(("subDoc", "objectLink"), "Linked file"),
    **dict.fromkeys(("control", "slicer", "timeslicer"), "Form control"),
    **dict.fromkeys(("contentPart", "ink"), "Handwriting"),
    "model3d": "3D model",
}
# These show nothing, and nor does what is in them. The same goes for each element of settings, whose name ends in Pr.
_UNSEEN = frozenset({
    "", "annotationRef", "bookmarkEnd", "bookmarkStart", "commentRangeEnd", "commentRangeStart",
    "continuationSeparator", "endnoteRef", "extLst", "footnoteRef", "lastRenderedPageBreak", "lstStyle", "moveFrom",
    "moveFromRangeEnd", "moveFromRangeStart", "moveToRangeEnd", "moveToRangeStart", "permEnd", "permStart", "positionH",
    "positionV", "proofErr", "separator", "shapetype", "softHyphen", "timing", "transition",
})  # fmt: skip
# These may well have no text.
_WRAPPERS = frozenset({
    "absoluteAnchor", "bdo", "customXml", "cxnSp", "dir", "drawing", "fld", "graphicFrame", "grpSp", "ins",
    "lockedCanvas", "m", "moveTo", "oMath", "oneCellAnchor", "pict", "r", "sdt", "smartTag", "sp", "twoCellAnchor",
    "txBody", "wgp", "wpc", "wsp",
})  # fmt: skip
# Whatever else stands in one of these is something that a person sees.
_CONTENT_HOLDERS = frozenset({
    "body", "Choice", "graphicData", "grpSp", "hyperlink", "ins", "p", "r", "sdtContent", "spTree", "tc", "txbxContent",
})  # fmt: skip
_SHAPES = frozenset({"sp", "pic", "grpSp", "graphicFrame", "anchor", "inline", "wsp"})
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_PRIVATE_SYMBOL = re.compile("[\uf020-\uf0ff]")
_DEEPEST_INDENT = 8


def unescaped(text: str) -> str:
    """Excel and PowerPoint write a control character as _x000D_."""
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return re.sub("\r\n?|\v", "\n", paired)


def with_symbols(text: str, font: str) -> str:
    """For the characters that only a font of symbols gives a meaning."""
    return _PRIVATE_SYMBOL.sub(lambda found: symbol(font, ord(found[0])), text)


def list_item(label: str, depth: int, text: str) -> str:
    return f"{'  ' * min(depth, _DEEPEST_INDENT)}{label} {text}".rstrip() if label else text


def _naming(shape: Element) -> Element | None:
    """What has a shape's name, description and link."""
    paths = ("{*}docPr", "{*}cNvPr", "*/{*}cNvPr")
    return next((found for path in paths if (found := shape.find(path)) is not None), None)


class Reader:
    """Reads one part. It descends into whatever it does not know, and leaves a note if it finds no text there."""

    def __init__(self, package: Package, part: str) -> None:
        self._package = package
        self._part = part

    def whole(self) -> str:
        return self.inside(self._package.xml(self._part)).strip()

    def inside(self, element: Element) -> str:
        runs = [(self.look(child) if tag_of(child) in ("r", "fld") else PLAIN, self.text(child)) for child in element]
        if len(runs) == 1 and runs[0][0] is PLAIN:
            return runs[0][1]
        return joined(runs)

    def look(self, run: Element) -> Look:
        settings = next(run.iterchildren("{*}rPr"), None)
        if settings is None:
            return PLAIN
        height = integer(settings.get("baseline", "").partition(".")[0].rstrip("%"))
        return Look(
            is_struck=settings.get("strike", "noStrike") != "noStrike",
            height="superscript" if height > 0 else "subscript" if height < 0 else "",
            url=self._url(settings),
        )

    def characters(self, element: Element) -> str:
        text, settings = unescaped(element.text or ""), element.getprevious()
        if settings is None:
            return text
        text = in_font(text, attribute(settings.find("{*}latin"), "typeface"))
        return with_symbols(text, attribute(settings.find("{*}sym"), "typeface"))

    def paragraph(self, element: Element) -> str:
        text = self.inside(element).strip()
        return f"{text}\n" if text else ""

    def shape(self, element: Element) -> str:
        naming = _naming(element)
        text = self._picture(element) if tag_of(element) == "pic" else self.inside(element)
        is_picture = element.find("{*}spPr/{*}blipFill") is not None or attribute(naming, "descr")
        text = text or (self._picture(element) if is_picture else "")
        if naming is None:
            return text
        if naming.find(".//{*}compatExt") is not None:  # A copy of a form control, which is read with its state.
            return ""
        text = linked(text, self._url(naming))
        return marks.hidden(text) if is_true(naming.get("hidden")) else text

    def text(self, element: Element) -> str:
        match tag := tag_of(element):
            case "t":
                return self.characters(element)
            case "r":
                return self.inside(element)
            case "p":
                return self.paragraph(element)
            case _ if tag in _UNSEEN or tag.endswith("Pr") or (tag.startswith("customXml") and "Range" in tag):
                return ""
            case "tbl":
                return table_text(element, self.inside)
            case "txbxContent":
                return f"\n{self.inside(element)}"
            case "AlternateContent":
                return self._first_known(element)
            case "imagedata":
                described = attribute(element.getparent(), "alt") or attribute(element, "title")
                return f"{marks.not_shown('Picture', described)}\n"
            case "textpath":  # WordArt, and a watermark.
                return f"{element.get('string')}\n" if element.get("string") else ""
            case "chart":
                return self._chart(self._package.target(self._part, element))
            case "relIds":
                return self._diagram(self._package.target(self._part, element, "dm"))
            case _ if tag in _SHAPES:
                return self.shape(element)
            case _ if tag in _NOT_SHOWN:
                return (
                    f"{marks.not_shown(_NOT_SHOWN[tag], attribute(element, 'ProgID') or element.get('progId', ''))}\n"
                )
            case _ if tag in EQUATION_PARTS and (part := equation_part(element, self.inside)) is not None:
                return part
        if text := _CHARACTERS.get(tag) or self.inside(element):
            return text
        is_content = tag not in _WRAPPERS and tag_of(element.getparent()) in _CONTENT_HOLDERS
        return marks.not_shown(_UNKNOWN, tag) if is_content else ""

    def _first_known(self, alternatives: Element) -> str:
        """Newer content comes with a copy for old programs."""
        noted = ""
        for text in map(self.inside, alternatives):
            if text and not text.startswith(f"[{_UNKNOWN}"):
                return text
            noted = noted or text
        return noted

    def _url(self, holder: Element) -> str:
        target = self._package.target(self._part, holder.find("{*}hlinkClick"))
        return "" if target in self._package.names else target

    def _picture(self, shape: Element) -> str:
        kinds = {"videoFile": "Video", "quickTimeFile": "Video", "audioFile": "Sound", "wavAudioFile": "Sound"}
        kind = next(filter(None, (kinds.get(tag_of(each)) for each in shape.iterfind("*/{*}nvPr/*"))), "Picture")
        namings = map(_naming, (shape, *shape.iterancestors("{*}inline", "{*}anchor")))
        descriptions = (attribute(each, "descr") or attribute(each, "title") for each in namings)
        return f"{marks.not_shown(kind, next(filter(None, descriptions), ''))}\n"

    def _chart(self, part: str) -> str:
        if part not in self._package.names:
            return f"{marks.not_shown('Chart')}\n"
        text = chart_text(self._package.xml(part), Reader(self._package, part).inside)
        boxes = (Reader(self._package, each).whole() for each in self._package.linked(part, "chartUserShapes"))
        return "\n".join(["", text, *filter(None, boxes), "\n"])

    def _diagram(self, part: str) -> str:
        if part not in self._package.names:
            return f"{marks.not_shown('Diagram')}\n"
        reader = Reader(self._package, part)
        text = diagram_text(self._package.xml(part), lambda point: "".join(map(reader.inside, point.iterfind("{*}t"))))
        return f"\n{text}\n"
