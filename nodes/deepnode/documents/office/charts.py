"""A chart as a table of its values, and a SmartArt diagram as an outline."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby

from deepnode.documents import marks
from deepnode.documents.office.number_formats import shown_number
from deepnode.documents.office.package import Element, attribute, integer, is_on, tag_of

_Points = dict[int, str]
_Read = Callable[[Element], str]
_DEEPEST_INDENT = 8


def _level(holder: Element, is_from_1904: bool) -> _Points:
    """By their places, since an empty cell has no point."""
    code, points = holder.findtext("{*}formatCode") or holder.get("formatCode", ""), {}
    for point in holder.iterfind("{*}pt"):
        text = point.findtext("{*}v", point.text or "")
        with suppress(ValueError):
            if code or tag_of(holder).startswith("num"):
                text = shown_number(float(text), point.get("formatCode", code), is_from_1904=is_from_1904) or text
        points[integer(point.get("idx"))] = text
    return points


def _points(source: Element | None, is_from_1904: bool) -> _Points:
    if source is None:
        return {}
    holders = source.iter("{*}lvl", "{*}strCache", "{*}numCache", "{*}strLit", "{*}numLit")
    points, *outer_levels = [_level(each, is_from_1904) for each in holders] or [{}]
    for outer in outer_levels:  # A year is written once, at the first of its quarters.
        group = ""
        for place in sorted(points.keys() | outer.keys()):
            group = outer.get(place, group)
            points[place] = f"{group} {points.get(place, '')}".strip()
    if not points and (cells := source.findtext(".//{*}f")):
        return {0: f"[Cells {cells}]"}
    return points


def _series(chart: Element, read: _Read) -> Iterator[tuple[_Points, str, _Points]]:
    """Each with its labels, its name and its values."""
    is_from_1904 = is_on(chart.find("{*}date1904"))
    shared = {each.get("id"): each for each in chart.iterfind("{*}chartData/{*}data")}  # As Office 2016 added them.

    def points(holder: Element, *tags: str) -> _Points:
        return _points(next(holder.iterchildren(*(f"{{*}}{tag}" for tag in tags)), None), is_from_1904)

    for series in chart.iter("{*}ser", "{*}series"):
        name = " ".join(each.text or "" for each in series.iterfind("{*}tx//{*}v"))
        if tag_of(series.getparent()).startswith("filtered") or series.get("hidden") == "1":
            name = marks.hidden(name or "series")
        data = shared.get(attribute(series.find("{*}dataId")), series)
        labels = points(data, "cat", "xVal", "strDim")
        yield labels, name, points(data, "val", "yVal", "numDim")
        typed = {
            integer(attribute(each.find("{*}idx"))): read(text)
            for each in series.iterfind("{*}dLbls/{*}dLbl")
            for text in each.iterfind("{*}tx/{*}rich")
        }
        from_cells = _level(cache, is_from_1904) if (cache := series.find(".//{*}dlblRangeCache")) is not None else {}
        for kind, more in (("size", points(series, "bubbleSize")), ("label", typed | from_cells)):
            if more:
                yield labels, f"{name} ({kind})", more


def chart_text(chart: Element, read: _Read) -> str:
    def words(title: Element) -> str:
        return " ".join((read(title) or " ".join(each.text or "" for each in title.iter("{*}v"))).split())

    lines = [f"[Chart] {', '.join(filter(None, map(words, chart.iter('{*}title'))))}".strip()]
    for labels, group in groupby(_series(chart, read), key=lambda series: series[0]):
        rows = [(name, values) for _, name, values in group if name or values]
        places = sorted({*labels, *(place for _, values in rows for place in values)})
        cells = [[name, *(values.get(place, "") for place in places)] for name, values in rows]
        head = ["", *(labels.get(place, "") if labels else str(place + 1) for place in places)]
        lines += [marks.table([head, *cells]), ""] if cells else []
    return "\n".join(lines).rstrip()


def diagram_text(data: Element, read: _Read) -> str:
    """The indents say what belongs under what, as in an organisation chart."""
    texts = {each.get("modelId", ""): " ".join(read(each).split()) for each in data.iterfind("{*}ptLst/{*}pt")}
    links = (each for each in data.iterfind("{*}cxnLst/{*}cxn") if each.get("type", "parOf") == "parOf")
    below: defaultdict[str, list[str]] = defaultdict(list)
    for link in sorted(links, key=lambda each: integer(each.get("srcOrd"))):
        below[link.get("srcId", "")].append(link.get("destId", ""))
    placed = {point for points in below.values() for point in points}
    # The tops come off the stack first. The rest are there in case the links form a ring.
    waiting = [(point, 0) for point in sorted(texts, key=lambda point: point in placed)[::-1]]
    lines = ["[Diagram]"]
    while waiting:
        point, depth = waiting.pop()
        if (text := texts.pop(point, None)) is not None:
            lines += [f"{'  ' * min(depth, _DEEPEST_INDENT)}- {text}"] if text else []
            waiting += [(each, depth + bool(text)) for each in reversed(below[point])]
    return "\n".join(lines)
