"""An equation on one line, as people type it: (a+b)/2, x^(n+1), √(x)."""

from collections.abc import Callable

from deepnode.documents import marks
from deepnode.documents.office.package import Element, attribute, is_on, tag_of


def _grouped(text: str) -> str:
    return text if len(text) == 1 or text.isdecimal() else f"({text})"


def equation_part(element: Element, inside: Callable[[Element], str]) -> str | None:
    """None for an element that only holds others."""
    tag = tag_of(element)

    def parts(name: str) -> list[str]:
        return [inside(each) for each in element.iterfind(f"{{*}}{name}")]

    def part(name: str) -> str:
        return "".join(parts(name))

    def setting(name: str) -> Element | None:
        return element.find(f"{{*}}{tag}Pr/{{*}}{name}")

    def sign(name: str, usual: str) -> str:
        return usual if (given := setting(name)) is None else attribute(given)

    def scripts() -> str:
        return marks.lowered(part("sub")) + marks.raised(part("sup"))

    match tag:
        case "f":
            above, below = part("num"), part("den")
            if sign("type", "bar") == "noBar":
                return f"{above} over {below}"
            fraction = f"{_grouped(above)}/{_grouped(below)}"
            # Without brackets, 1 and 1/2 would read as 11/2, and 1/2 times x as 1/(2x).
            neighbours = (element.getprevious(), element.getnext())
            before, after = ("" if each is None else "".join(each.itertext()).strip() for each in neighbours)
            is_apart = before[-1:] in "=+-<>\N{MINUS SIGN}" and after[:1] in "=+-<>\N{MINUS SIGN}"
            return fraction if is_apart else f"({fraction})"
        case "d":
            return sign("begChr", "(") + sign("sepChr", "|").join(parts("e")) + sign("endChr", ")")
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + scripts()
        case "sPre":
            return scripts() + part("e")
        case "rad":
            return f"{marks.raised(part('deg'))}√({part('e')})"
        case "nary":
            return f"{sign('chr', '∫')}{scripts()} {_grouped(part('e'))}"
        case "func":
            name, argument = part("fName"), part("e")
            return name + (
                argument if [tag_of(each) for each in element.iterfind("{*}e/*")][:1] == ["d"] else f"({argument})"
            )
        case "limLow":
            return part("e") + marks.lowered(part("lim"))
        case "limUpp":
            return part("e") + marks.raised(part("lim"))
        case "acc":
            return _grouped(part("e")) + sign("chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
        case "bar":
            return _grouped(part("e")) + (
                "\N{COMBINING OVERLINE}" if sign("pos", "bot") == "top" else "\N{COMBINING LOW LINE}"
            )
        case "groupChr":
            return f"{sign('chr', '⏟')}({part('e')})"
        case "m" if element.find("{*}mr") is not None:
            rows = (", ".join(map(inside, row.iterfind("{*}e"))) for row in element.iterfind("{*}mr"))
            return f"[{'; '.join(rows)}]"
        case "eqArr":
            return "; ".join(parts("e"))
        case "oMathPara":
            return "\n".join(parts("oMath"))
        case "borderBox" if any(is_on(setting(f"strike{way}")) for way in ("H", "BLTR", "TLBR")):
            return marks.struck(part("e"))
        case "phant" if setting("show") is not None and not is_on(setting("show")):
            return marks.hidden(part("e"))
    return None


EQUATION_PARTS = frozenset(
    "f d sSup sSub sSubSup sPre rad nary func limLow limUpp acc bar groupChr m eqArr oMathPara borderBox phant".split()  # noqa: SIM905
)
