"""MathML on one line."""

from lxml.html import HtmlElement

from deepnode.documents import marks


def equation(math: HtmlElement) -> str:
    source = math.get("alttext") or math.findtext(".//annotation[@encoding='application/x-tex']")
    return f"${source.strip()}$" if source else _written(math)


def _grouped(text: str) -> str:
    return text if len(text) == 1 or text.isdecimal() else f"({text})"


def _written(element: HtmlElement) -> str:
    parts = [_written(child) for child in element]
    match element.tag, parts:
        case "annotation" | "annotation-xml" | "mphantom", _:
            return ""
        case "mfrac", [above, below]:
            return f"({_grouped(above)}/{_grouped(below)})"
        case "msup" | "mover", [base, above]:
            return base + marks.raised(above)
        case "msub" | "munder", [base, below]:
            return base + marks.lowered(below)
        case "msubsup" | "munderover", [base, below, above]:
            return base + marks.lowered(below) + marks.raised(above)
        case "msqrt", _:
            return f"√({''.join(parts)})"
        case "mroot", [base, degree]:
            return f"({base})^(1/{_grouped(degree)})"
        case "mfenced", _:
            return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
        case "mtable", _:
            return f"[{'; '.join(parts)}]"
        case "mtr", _:
            return ", ".join(parts)
    return (element.text or "").strip() + "".join(parts)
