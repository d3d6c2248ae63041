from io import BytesIO
from zipfile import ZipFile

import pytest

from deepnode.documents.office import sheets
from deepnode.documents.office.package import Package
from tests.support.documents import xlsx, zipped
from tests.support.office import SCHEMAS, cell, number_styles, read, workbook


def lines(*arguments, **named):
    return read(workbook(*arguments, **named)).splitlines()[1:]


def strict(name, content):
    content = content.replace(f"{SCHEMAS}/spreadsheetml/2006/main", "http://purl.oclc.org/ooxml/spreadsheetml/main")
    return name, content.replace(f"{SCHEMAS}/officeDocument/2006/", "http://purl.oclc.org/ooxml/officeDocument/")


REWRITTEN = {
    "strict": strict,
    "backslashes": lambda name, content: (name.replace("/", "\\"), content),
    "capitals": lambda name, content: (name.title(), content),
    "UTF-16": lambda name, content: (name, content.encode("utf-16") if "worksheets/" in name else content),
}


@pytest.mark.parametrize("way", REWRITTEN)
def test_a_workbook_reads_the_same_from_another_writer(way):
    with ZipFile(BytesIO(xlsx(Sales=[["Tea", 3.5]]))) as book:
        parts = dict(REWRITTEN[way](name, book.read(name).decode()) for name in book.namelist())
    assert read(zipped(parts)) == "[Sheet: Sales]\n1 | Tea | 3.5 |"


@pytest.mark.parametrize(
    ("settings", "expected"), [('<calcPr fullCalcOnLoad="1"/>', "=SUM(B1:B9) [not calculated]"), ("", "0")]
)
def test_a_zero_that_no_program_calculated_is_not_a_result(settings, expected):
    row = "<row><c><f>SUM(B1:B9)</f><v>0</v></c><c><f>2*2</f><v>4</v></c><c><v>0</v></c></row>"
    assert lines(row, settings=settings) == [f"1 | {expected} | 4 | 0 |"]


def test_raw_text_has_the_formulas_and_every_digit():
    rows = (
        f'<row r="1">{cell("A1", 1.256, 1)}<c r="B1" s="1"><f t="shared" si="0">A1*Rate+$A$1</f><v>3.768</v></c></row>'
        f'<row r="2">{cell("A2", 46085.5, 2)}<c r="B2" s="1"><f t="shared" si="0"/><v>7</v></c></row>'
    )
    names = '<definedNames><definedName name="Rate">Data!$C$1</definedName></definedNames>'
    book = workbook(rows, styles=number_styles('0.0" kg"', "mmm-yy"), settings=names)
    assert read(book).splitlines()[1:] == ["1 | 1.3 kg | 3.8 kg |", "2 | 2026-03 | 7.0 kg |"]
    assert sheets.text_of(Package(book), is_raw=True).splitlines()[1:] == [
        "1 | 1.256 | =A1*Rate+$A$1 → 3.768 |",
        "2 | 2026-03-04 12:00:00 | =A2*Rate+$A$1 → 7 |",
        "",
        "[Name] Rate =Data!$C$1",
    ]


FONTS = (
    '<fonts><font/><font><strike/></font><font><name val="Wingdings"/></font></fonts>'
    '<cellXfs><xf/><xf fontId="1"/><xf fontId="2"/><xf numFmtId="14"/></cellXfs>'
)
SQUARED = '<r><t>m</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>2</t></r>'
CELLS = {
    "~~90~~": cell("A1", 90, 1),
    "✓": cell("A1", "ü", 2),
    "m²": f'<c t="inlineStr"><is>{SQUARED}</is></c>',
    "東京": '<c t="inlineStr"><is><t>東京</t><rPh><t>トウキョウ</t></rPh></is></c>',
    "a b _x000D_ 😀": cell("A1", "a_x000D_b _x005F_x000D_ _xD83D__xDE00_"),
    "2026-03-04": '<c t="d" s="3"><v>2026-03-04</v></c>',
    "#DIV/0!": '<c t="e"><f>1/0</f><v>#DIV/0!</v></c>',
    "[Picture or linked data, not shown]": '<c t="e" vm="1"><v>#VALUE!</v></c>',
    "[Shop](https://example.com)": '<c t="str"><f>HYPERLINK("https://example.com","Shop")</f><v>Shop</v></c>',
}


@pytest.mark.parametrize("expected", CELLS)
def test_a_cell_says_what_its_reader_sees(expected):
    assert lines(f"<row>{CELLS[expected]}</row>", styles=FONTS) == [f"1 | {expected} |"]


def test_hidden_content_is_marked():
    columns = '<cols><col min="2" max="2" hidden="1"/><col min="4" max="6" width="0"/></cols>'
    rows = f'<row>{cell("A1", 5, 1)}{cell("B1", "cost")}</row><row hidden="1">{cell("A2", 6)}</row>'
    assert lines(rows, before=columns, styles=number_styles(";;;")) == [
        "[Hidden columns: B, D-F]",
        "1 | [Hidden: 5] | cost |",
        "2 | 6 | [Hidden row]",
    ]


def test_a_merged_cell_reaches_each_row_and_column_that_it_covers():
    rows = [
        cell("A1", "Prices"),
        cell("B2", 2026),
        cell("A3", "North") + cell("B3", 1) + cell("C3", 2),
        cell("B4", 3) + cell("C4", 4),
    ]
    merges = "".join(f'<mergeCell ref="{area}"/>' for area in ("A1:XFD1", "B2:C2", "A3:A1048576"))
    assert lines("".join(f"<row>{row}</row>" for row in rows), after=f"<mergeCells>{merges}</mergeCells>") == [
        "1 | Prices |",
        "2 |  | 2026 | [merged: 2026] |",
        "3 | North | 1 | 2 |",
        "4 | [merged: North] | 3 | 4 |",
    ]


def test_links_threads_tick_boxes_and_margins_are_read():
    after = (
        '<hyperlinks><hyperlink ref="A1" r:id="hyperlink0"/></hyperlinks>'
        '<headerFooter><oddFooter>&amp;L&amp;"Arial"&amp;9R&amp;&amp;D&amp;R&amp;P</oddFooter></headerFooter>'
    )
    state = '<ClientData ObjectType="Checkbox"><Anchor>0, 0, 4, 0</Anchor><Checked>1</Checked></ClientData>'
    parts = {
        "xl/old.xml": '<comments><comment ref="A1"><text><t>[Threaded comment] Why?</t></text></comment></comments>',
        "xl/new.xml": '<threads><threadedComment ref="A1"><text>Why?</text></threadedComment></threads>',
        "xl/form.vml": f"<xml><shape><textbox>Paid<br>in full</textbox>{state}</shape></xml>",
    }
    links = [("hyperlink", "https://example.com/A"), ("comments", "old.xml"), ("threadedComment", "new.xml")]
    assert lines(
        f"<row>{cell('A1', 'Shop')}</row>", after=after, parts=parts, links=[*links, ("vmlDrawing", "form.vml")]
    ) == [
        "1 | [Shop](https://example.com/A) |",
        "[Comment on A1] Why?",
        "[Form control in row 5] ☒ Paid in full",
        "[Footer] R&D [page]",
    ]


def test_a_sheet_that_is_missing_leaves_a_note():
    with ZipFile(BytesIO(xlsx(Gone=[[1]], Kept=[[2]]))) as book:
        parts = {name: book.read(name) for name in book.namelist() if not name.endswith("sheet1.xml")}
    note = "[Sheet, not shown: its cells are missing from the file]"
    assert read(zipped(parts)) == f"[Sheet: Gone]\n{note}\n\n[Sheet: Kept]\n1 | 2 |"
