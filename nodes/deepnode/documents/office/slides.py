"""A PPTX as Markdown: each slide in order, with its notes and comments."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from deepnode.documents.office.markup import Reader, children
from deepnode.documents.office.package import Package, attribute


def text_of(package: Package) -> str:
    links, listed = package.links(package.main), package.xml(package.main).iterfind("{*}sldIdLst/{*}sldId")
    design_text = cache(partial(_design_text, package))  # Most slides share their design.
    slides = (_slide(package, links[attribute(each, "id")][1], design_text) for each in listed)
    return "\n\n".join("\n".join([f"[Slide {number}]", *filter(None, lines)]) for number, lines in enumerate(slides, 1))


def _design_text(package: Package, design: str) -> str:
    """A design's placeholders only prompt the author. Its other shapes show on the slide."""
    shapes = (each for each in children(package.xml(design), "sp") if each.find(".//{*}ph") is None)
    return "".join(map(Reader(package, design).inside, shapes)).strip()


def _slide(package: Package, part: str, design_text: Callable[[str], str]) -> Iterator[str]:
    slide = package.xml(part)
    yield "[This slide is hidden.]" if slide.get("show") in ("0", "false") else ""
    yield Reader(package, part).inside(slide).strip()
    for layout in package.linked(part, "slideLayout"):
        yield from map(design_text, (layout, *package.linked(layout, "slideMaster")))
    for notes in package.linked(part, "notesSlide"):
        shapes = (each for each in children(package.xml(notes), "sp") if each.find(".//{*}ph[@type='sldNum']") is None)
        text = "".join(map(Reader(package, notes).inside, shapes)).strip()
        yield text and f"[Notes] {text}"
    for comments in package.linked(part, "comments"):
        yield from (f"[Comment] {each.text}" for each in package.xml(comments).iter("{*}text", "{*}t") if each.text)
