"""Ten times the input is ten times the work, counted in function calls."""

import sys
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdownify import markdownify

from deepnode.documents.extraction import extracted_text
from deepnode.documents.lines import Lines, in_blocks
from deepnode.documents.texts import Text
from deepnode.documents.web_pages import as_markdown
from deepnode.knowledge.passages import passages_of
from deepnode.plumbing.readers.process import Result
from tests.support.documents import docx, pdf, sheet_of, zipped
from tests.support.office import field, word_cell, word_table, workbook

ROW = "<tr><td>a</td><td>b<br>c</td></tr>"


def calls_in(work, given):
    calls = count()
    sys.setprofile(lambda *_: next(calls))
    try:
        work(given)
    finally:
        sys.setprofile(None)
    return next(calls)


def read(content):
    return extracted_text(content, "a.html")


def links(*targets):
    listed = (f'<Relationship Id="{at}" Type="a/{kind}" Target="{part}"/>' for at, (kind, part) in enumerate(targets))
    return f"<Relationships>{''.join(listed)}</Relationships>"


def slides_of_one_design(size):
    listed = "".join(f'<sldId id="{at}"/>' for at in range(size))
    parts = {
        "_rels/.rels": links(("officeDocument", "ppt/deck.xml")),
        "ppt/deck.xml": f"<presentation><sldIdLst>{listed}</sldIdLst></presentation>",
        "ppt/_rels/deck.xml.rels": links(*(("slide", f"{at}.xml") for at in range(size))),
        "ppt/design.xml": f"<design>{'<sp><ph/></sp>' * size}</design>",
    }
    for at in range(size):
        parts[f"ppt/{at}.xml"] = "<slide><p><t>Text</t></p></slide>"
        parts[f"ppt/_rels/{at}.xml.rels"] = links(("slideLayout", "design.xml"))
    return zipped(parts)


def clauses(size):
    levels = '<lvl ilvl="0"><lvlText val="%1."/></lvl>' * size
    rules = f'<n><abstractNum abstractNumId="1">{levels}</abstractNum><num numId="1"><abstractNumId val="1"/></num></n>'
    parts = {"word/_rels/document.xml.rels": links(("numbering", "rules.xml")), "word/rules.xml": rules}
    return docx(body='<p><pPr><numPr><numId val="1"/></numPr></pPr><t>Text</t></p>' * size, **parts)


def rows(size, last_column):
    cells = (f'<row r="{at}"><c r="A{at}"><v>1</v></c><c r="{last_column}{at}"/></row>' for at in range(1, size + 1))
    return sheet_of("".join(cells))


def merged_cells(size):
    merges = "".join(f'<mergeCell ref="A{at}:XFD{at + 1}"/>' for at in range(1, 2 * size, 2))
    return workbook("<row><c><v>1</v></c></row>" * 2 * size, after=f"<mergeCells>{merges}</mergeCells>")


DOCUMENTS = {
    "table": lambda size: f"<table>{ROW * size}</table>".encode(),
    "table head": lambda size: f"<table><thead>{ROW * size}</thead></table>".encode(),
    "table bodies": lambda size: f"<table>{f'<tbody>{ROW}</tbody>' * size}</table>".encode(),
    "numbered list": lambda size: f"<ol>{'<li>a</li>' * size}</ol>".encode(),
    "paragraphs": lambda size: docx(*["Text"] * size),
    "clauses": clauses,
    "slides": slides_of_one_design,
    "rows": lambda size: rows(size, "B"),
    "merged cells": merged_cells,
    "merged rows": lambda size: docx(
        body=word_table(*[word_cell("a", '<w:gridSpan w:val="2"/>') + word_cell("b")] * size)
    ),
    "fields": lambda size: docx(body=f"<w:p>{field('DATE') * size}</w:p>"),
    "pages": lambda size: pdf(*["Text"] * size),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_reading_is_linear(kind):
    small, large = DOCUMENTS[kind](20), DOCUMENTS[kind](200)
    assert len(read(large)) > 5 * len(read(small))
    assert calls_in(read, large) < 12 * calls_in(read, small)


def test_an_empty_cell_far_to_the_right_costs_no_more_than_a_near_one():
    near, far = rows(50, "B"), rows(50, "XFD")
    assert read(far) == read(near)
    assert calls_in(read, far) < 1.2 * calls_in(read, near)


@pytest.mark.parametrize("line", ["# A\n", "#a\n# B\n\n", "a,b,c\n", "\n", "[Page 1]\n", "word "])
def test_cutting_into_passages_is_linear(line):
    def cut(text):
        return list(passages_of(Lines(text), is_table=True))

    assert calls_in(cut, line * 8000) < 12 * calls_in(cut, line * 800)
    assert all(len(each.text) < 1400 for each in cut(line * 8000))


PIECES = [
    *(
        f"<{end}{tag}>"
        for tag in ("table", "thead", "tbody", "tr", "td", "th", "ol", "ul", "li", "pre")
        for end in ("", "/")
    ),
    *("<ol start=7>", "<br>", "<BR >", "<br/>", "<img src=/a/>", "<img alt='a > b' src=c>", "<hr>", ROW, "a", " b\n"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_a_page_has_the_words_and_marks_that_the_library_gives(html):
    usual = markdownify(html, heading_style="ATX", escape_underscores=False, escape_asterisks=False)
    assert as_markdown(html).split() == usual.split()


@given(st.lists(st.integers(0, 2100), min_size=1, max_size=5), st.integers(0, 300), st.integers(1, 50_000))
def test_a_part_of_a_long_text_has_the_lines_of_the_whole(widths, first, characters):
    whole = Lines("".join("é" * width + "\n" for width in widths) * 40)
    first %= whole.count
    part = Text(*Result.of(in_blocks(whole))).from_line(first, characters)
    end = whole.end_within(first, characters)
    assert part.end_within(0, characters) == end - first
    assert part.between(0, end - first + 1) == whole.between(first, end + 1)
