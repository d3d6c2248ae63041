import pytest

from tests.support.office import (
    design,
    document,
    field,
    item,
    level,
    listed,
    package,
    paragraph,
    read,
    run,
    word_cell,
    word_table,
)

RAISED, LOWERED = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
MENU = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Monthly"/><w:listEntry w:val="Yearly"/></w:ddList>'


def ruby(base, reading):
    return f"<w:r><w:ruby><w:rt>{run(reading)}</w:rt><w:rubyBase>{run(base)}</w:rubyBase></w:ruby></w:r>"


def box(state):
    return field("FORMCHECKBOX", data=f"<w:ffData><w:checkBox>{state}</w:checkBox></w:ffData>")


def alternatives(newer, older):
    return f"<w:r><AlternateContent><Choice>{newer}</Choice><Fallback>{older}</Fallback></AlternateContent></w:r>"


LINES = {
    "are ~~not~~ due": [run("are "), run("n", "<w:strike/>"), "<w:proofErr/>", run("ot ", "<w:dstrike/>"), run("due")],
    "stands": [run("stands", '<w:strike w:val="false"/>')],
    "10⁻⁵ H₂O": [run("10"), run("-5", RAISED), run(" H"), run("2", LOWERED), run("O")],
    "1st x^(n+1)": [run("1"), run("st", RAISED), run(" x"), run("n+1", RAISED)],
    "50 μg": [run("50 "), '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', run("g")],
    "≤ 5 Ω": [run("\uf0a3 5 W", '<w:rFonts w:ascii="Symbol"/>')],
    "☑ ✗": [run("þ û", '<w:rFonts w:ascii="Wingdings"/>')],
    "[Symbol, not shown: Runes 65]": ['<w:r><w:sym w:font="Runes" w:char="F041"/></w:r>'],
    "Pay [Hidden: nothing]": [run("Pay "), run("nothing", "<w:vanish/>")],
    "☒☐☒☐": [box("<w:checked/>"), box(""), box('<w:default w:val="1"/>'), box('<w:default/><w:checked w:val="0"/>')],
    "Yearly": [field("FORMDROPDOWN", data=f"<w:ffData>{MENU}</w:ffData>")],
    "[terms](https://example.com/a#b)": [field(r'HYPERLINK "https://example.com/a" \l "b"', "terms")],
    "Clause 4": [field(r'HYPERLINK \l "_Toc1"', "Clause "), field("REF a", "4"), field('XE "index"')],
    "± [Field, not shown: DATE]": [field(r'SYMBOL 177 \f "Symbol"'), run(" "), field("DATE")],
    "申し込み [Readings: 申(もう), 込(こ)]": [ruby("申", "もう"), run("し"), ruby("込", "こ"), run("み")],
    "a[Unknown content, not shown: hologram]": [run("a"), "<w:r><w:hologram/></w:r>"],
    "wrapped": [f"<w:newWrapper>{run('wrapped')}</w:newWrapper>"],
    "copy": [alternatives("<w:hologram/>", "<w:t>copy</w:t>")],
    "[Unknown content, not shown: hologram]": [alternatives("<w:hologram/>", "")],
    "DRAFT": ['<w:r><w:pict><shape><textpath string="DRAFT"/></shape></w:pict></w:r>'],
    "[Embedded file, not shown: Visio]": ['<w:r><w:object><imagedata/><OLEObject ProgID="Visio"/></w:object></w:r>'],
}


@pytest.mark.parametrize("expected", LINES)
def test_a_line_says_what_its_reader_sees(expected):
    assert read(document(paragraph(*LINES[expected]))) == expected


def math(tag, settings="", **parts):
    inner = "".join(f"<m:{name}>{part if '<' in part else said(part)}</m:{name}>" for name, part in parts.items())
    return f"<m:{tag}><m:{tag}Pr>{settings}</m:{tag}Pr>{inner}</m:{tag}>"


def said(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


EQUATIONS = {
    "2(a+b)": said("2") + math("d", e="a+b"),
    "|x|": math("d", '<m:begChr m:val="|"/><m:endChr m:val="|"/>', e="x"),
    "y=(a+b)/2": said("y=") + math("f", num="a+b", den="2"),
    "1(1/2)": said("1") + math("f", num="1", den="2"),
    "(n over k)": math("d", e=math("f", '<m:type m:val="noBar"/>', num="n", den="k")),
    "³√(x²)": math("rad", deg="3", e=math("sSup", e="x", sup="2")),
    "∑_(i=1)^(n) i": math("nary", '<m:chr m:val="∑"/>', sub="i=1", sup="n", e="i"),
    "sin(2x)": math("func", fName="sin", e="2x"),
    "x\u0305": math("bar", '<m:pos m:val="top"/>', e="x"),
    "[1, 2; 1, 2]": f"<m:m>{f'<m:mr><m:e>{said(1)}</m:e><m:e>{said(2)}</m:e></m:mr>' * 2}</m:m>",
}


@pytest.mark.parametrize("expected", EQUATIONS)
def test_an_equation_keeps_its_meaning(expected):
    assert read(document(paragraph(f"<m:oMath>{EQUATIONS[expected]}</m:oMath>"))) == expected


def test_a_style_strikes_out_hides_and_makes_a_heading():
    styles = (
        '<w:style w:styleId="Void"><w:rPr><w:strike/></w:rPr></w:style>'
        '<w:style w:styleId="Old"><w:basedOn w:val="Void"/></w:style>'
        '<w:style w:styleId="Aside"><w:basedOn w:val="Aside"/><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="Clause"><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>'
    )
    body = paragraph(run("Fees"), settings='<w:pStyle w:val="Clause"/>')
    body += paragraph(run("30 "), run("14", '<w:strike w:val="0"/>'), settings='<w:pStyle w:val="Old"/>')
    body += paragraph(run("ask", '<w:rStyle w:val="Aside"/>'))
    assert read(document(body, styles=styles)) == "## Fees\n~~30~~ 14\n[Hidden: ask]"


def test_each_cell_stays_under_its_head():
    table = word_table(
        word_cell("Plan") + word_cell("Setup") + word_cell("Monthly"),
        word_cell("Basic", '<w:gridSpan w:val="2"/>') + word_cell("9", '<w:vMerge w:val="restart"/>'),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + word_cell("50") + word_cell("", "<w:vMerge/>"),
        word_cell("Prices are net", '<w:gridSpan w:val="1000000000"/>'),
    )
    assert read(document(table)).splitlines() == [
        "| Plan | Setup | Monthly |",
        "| --- | --- | --- |",
        "| Basic | [merged: Basic] | 9 |",
        "|  | 50 | [merged: 9] |",
        "| Prices are net |",
    ]


LEGAL = level(0, "upperRoman", "%1.") + level(1, "decimalZero", "%1.%2", "<w:isLgl/>")
RUNNING = level(0, "upperLetter", "%1") + level(1, "decimal", "%2.", '<w:lvlRestart w:val="0"/>')
FROM_FOUR = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="4"/></w:lvlOverride>'
BORROWED = design(1, '<w:numStyleLink w:val="Law"/>') + design(2, f'<w:styleLink w:val="Law"/>{LEGAL}')


@pytest.mark.parametrize(
    ("numbering", "labels"),
    [
        (design(1, LEGAL) + listed(1, 1, FROM_FOUR), ["IV.", "4.01", "V.", "5.01"]),
        (BORROWED + listed(1, 1), ["I.", "1.01", "II.", "2.01"]),
        (design(1, RUNNING) + listed(1, 1), ["A", "1.", "B", "2."]),
        (
            design(1, level(0, "chineseCounting", "第%1条") + level(1, "russianLower", "%2)")) + listed(1, 1),
            ["第一条", "а)", "第二条", "а)"],
        ),
    ],
    ids=["legal", "list style", "no restart", "other scripts"],
)
def test_clauses_have_their_numbers(numbering, labels):
    text = read(document((item("x") + item("x", depth=1)) * 2, numbering=numbering))
    assert [line.split()[0] for line in text.splitlines()] == labels


def test_a_deleted_clause_passes_its_number_on():
    gone = item("").replace(
        "</w:pPr>", "<w:rPr><w:del/></w:rPr></w:pPr><w:del><w:r><w:delText>b</w:delText></w:r></w:del>"
    )
    text = read(document(item("a") + gone + item("c"), numbering=design(1, LEGAL) + listed(1, 1)))
    assert text == "I. a\n[Deleted in a tracked change: b]\nII. c"


def test_a_footnote_has_the_number_on_the_page():
    reference = f'<w:r><w:rPr>{RAISED}</w:rPr><w:footnoteReference w:id="7"/></w:r>'
    notes = f'<w:footnote w:id="7">{paragraph(run("Net."))}</w:footnote>'
    assert read(document(paragraph(run("900"), reference), footnotes=notes)) == "900 [Footnote 1]\n\n[Footnote 1] Net."


@pytest.mark.parametrize(("switch", "expected"), [("<w:titlePg/>", "Draft"), ("", "[Hidden: Draft]")])
def test_a_header_that_is_turned_off_is_hidden(switch, expected):
    section = f'<w:sectPr><w:headerReference w:type="first" r:id="header0"/>{switch}</w:sectPr>'
    assert read(document(section, header=paragraph(run("Draft")))) == f"[Header] {expected}"


def with_part(body, links, parts):
    main = {"word/document.xml": f"<w:document><w:body>{body}</w:body></w:document>"}
    return read(package("word/document.xml", "wordprocessingml.document", main | parts, links))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("page.html", "<h1>Terms</h1>", "# Terms"),
        ("page.mht", "MIME-Version: 1.0\nContent-Type: text/html\n\n<h1>Terms</h1>", "# Terms"),
        ("part.docx", document(paragraph(run("Terms"))), "Terms"),
        ("part.docx", document("")[:99], "[Embedded file, not shown: it is damaged. Open it, and save it again]"),
    ],
    ids=["html", "mht", "docx", "damaged"],
)
def test_an_inserted_file_is_read_in_its_place(name, content, expected):
    body = '<w:altChunk r:id="aFChunk0"/>' + paragraph(run("End"))
    assert with_part(body, {"word/document.xml": [("aFChunk", name)]}, {f"word/{name}": content}) == f"{expected}\nEnd"


@pytest.mark.parametrize(("path", "expected"), [("/order/total", "900"), ("/order/none", "100"), ("/[", "100")])
def test_a_bound_field_shows_its_data(path, expected):
    settings = f'<w:sdtPr><w:dataBinding w:xpath="{path}" w:storeItemID="{{A}}"/><w:text/></w:sdtPr>'
    body = paragraph(f"<w:sdt>{settings}<w:sdtContent>{run('1')}{run('00')}</w:sdtContent></w:sdt>")
    links = {"word/document.xml": [("customXml", "data.xml")], "word/data.xml": [("customXmlProps", "id.xml")]}
    parts = {"word/data.xml": "<order><total>900</total></order>", "word/id.xml": '<item itemID="{a}"/>'}
    assert with_part(body, links, parts) == expected
