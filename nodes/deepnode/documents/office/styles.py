"""A DOCX's settings for a paragraph or a run, which each may take from a chain of styles."""

from deepnode.documents.office.package import Element, attribute, is_true, tag_of

Settings = dict[str, str]
_LONGEST_CHAIN = 20
_SWITCHES = ("strike", "dstrike", "vanish")


def _own(holder: Element | None) -> Settings:
    """Those that matter for the text, from a `pPr` or an `rPr`."""
    settings = {}
    for each in () if holder is None else holder:
        if (tag := tag_of(each)) in _SWITCHES:
            settings[tag] = "on" if is_true(attribute(each) or "1") else ""
        elif tag in ("vertAlign", "outlineLvl", "numId", "ilvl", "pStyle", "rStyle"):
            settings[tag] = attribute(each)
        elif tag == "rFonts" and (font := attribute(each, "asciiTheme") or attribute(each, "ascii")):
            settings["font"] = font
        elif tag == "numPr":
            settings |= _own(each)
    return settings


class Styles:
    def __init__(self, declared: Element) -> None:
        self._styles = {attribute(each, "styleId"): each for each in declared.iterfind("{*}style")}
        usual = (each for each in self._styles.values() if is_true(attribute(each, "default")))
        self._usual = next((attribute(each, "styleId") for each in usual if attribute(each, "type") == "paragraph"), "")
        self._resolved: dict[str, Settings] = {}

    def named(self, style_id: str) -> Settings:
        if style_id not in self._resolved:
            settings: Settings = {}
            style = self._styles.get(style_id)
            for _ in range(_LONGEST_CHAIN):
                if style is None:
                    break
                settings = _own(style.find("{*}pPr")) | _own(style.find("{*}rPr")) | _heading(style) | settings
                style = self._styles.get(attribute(style.find("{*}basedOn")))
            self._resolved[style_id] = settings
        return self._resolved[style_id]

    def of_paragraph(self, paragraph: Element) -> Settings:
        own = _own(next(paragraph.iterchildren("{*}pPr"), None))
        return self.named(own.get("pStyle", self._usual)) | own

    def of_run(self, run: Element, in_paragraph: Settings) -> Settings:
        own: Settings = {}
        for holder in run.iterchildren("{*}rPr"):  # In an equation, a run has two.
            own |= _own(holder)
        if not own:
            return in_paragraph
        named = self.named(own.get("rStyle", ""))
        # Where both styles turn a switch on, the second turns it off again.
        undone = {name: "" for name in ("strike", "vanish") if named.get(name) and in_paragraph.get(name)}
        return in_paragraph | named | undone | own


def _heading(style: Element) -> Settings:
    """The built-in headings need not state their level."""
    kind, _, level = attribute(style.find("{*}name")).lower().partition(" ")
    if kind == "heading" and level.isdecimal():
        return {"outlineLvl": str(int(level) - 1)}
    return {"outlineLvl": "0"} if kind == "title" and not level else {}
