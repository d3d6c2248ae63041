from tests.support.office import deck, frame, read, shape, slide_line


def lines(*arguments, **named):
    return read(deck(*arguments, **named)).splitlines()[1:]


def test_the_title_comes_first_and_what_the_audience_cannot_see_is_marked():
    shapes = [
        shape(slide_line("90", 'strike="sngStrike"'), slide_line("2", 'baseline="30000"')),
        shape(slide_line("Old price"), naming='hidden="1"'),
        shape(slide_line("Parked"), top=7_000_000),
        shape(slide_line("Prices"), role='<p:ph type="title"/>'),
    ]
    assert lines("".join(shapes)) == ["# Prices", "~~90~~", "²", "[Hidden: Old price]", "[Hidden: Parked]"]


def test_a_list_takes_its_numbers_from_the_design():
    style = '<a:lvl1pPr><a:buAutoNum type="romanUcPeriod" startAt="4"/></a:lvl1pPr>'
    style = f'<p:txStyles><p:bodyStyle>{style}<a:lvl2pPr><a:buChar char="•"/></a:lvl2pPr></p:bodyStyle></p:txStyles>'
    master = f"<p:sldMaster>{shape(slide_line('Acme'))}{style}</p:sldMaster>"
    items = [slide_line("a"), slide_line("b", depth=1), slide_line("c"), slide_line("d", bullet="<a:buNone/>")]
    assert lines(
        shape(*items, role='<p:ph idx="1"/>'),
        links=[("slideLayout", "layout.xml")],
        parts={"ppt/layout.xml": "<p:sldLayout/>", "ppt/master.xml": master},
        more_links={"ppt/layout.xml": [("slideMaster", "master.xml")]},
    ) == ["IV. a", "  - b", "V. c", "d", "Acme"]


def test_links_symbols_and_unknown_drawings():
    link = '<a:r><a:rPr><a:hlinkClick r:id="hyperlink0"/></a:rPr><a:t>Shop</a:t></a:r>'
    arrow = '<a:r><a:rPr><a:sym typeface="Wingdings"/></a:rPr><a:t> \uf0e0 buy</a:t></a:r>'
    shapes = shape(f"<a:p>{link}{arrow}</a:p>") + frame("<hologram/>")
    assert lines(shapes, links=[("hyperlink", "https://example.com")]) == [
        "[Shop](https://example.com) → buy",
        "[Unknown content, not shown: hologram]",
    ]


def test_a_merged_cell_keeps_the_columns():
    def cell(text, merging=""):
        return f"<a:tc {merging}><a:txBody>{slide_line(text)}</a:txBody></a:tc>"

    head = cell("Fees", 'gridSpan="2"') + cell("", 'hMerge="1"') + cell("Total")
    table = f"""<a:tbl><a:tr>{head}</a:tr><a:tr>{cell(1)}{cell(2)}{cell("", 'vMerge="1"')}</a:tr></a:tbl>"""
    assert lines(frame(table))[::2] == ["| Fees | [merged: Fees] | Total |", "| 1 | 2 | [merged: Total] |"]


def points(*values):
    return "".join(f'<c:pt idx="{at}"><c:v>{each}</c:v></c:pt>' for at, each in enumerate(values) if each is not None)


def chart_lines(labels, *rows):
    values = (f"<c:val><c:numCache><c:formatCode>0%</c:formatCode>{points(*row)}</c:numCache></c:val>" for row in rows)
    series = "".join(f"<c:ser><c:tx><c:v>Share</c:v></c:tx><c:cat>{labels}</c:cat>{each}</c:ser>" for each in values)
    parts = {"ppt/chart.xml": f"<c:chartSpace>{series}</c:chartSpace>"}
    return lines(frame('<c:chart r:id="chart0"/>'), links=[("chart", "chart.xml")], parts=parts)


def test_a_chart_with_a_gap_keeps_each_value_under_its_label():
    labels = f"<c:lvl>{points('H1', 'H2', 'H1')}</c:lvl><c:lvl>{points(2025, None, 2026)}</c:lvl>"
    assert chart_lines(labels, [0.1, None, 0.3], [0.1, None, 0.3]) == [
        "[Chart]",
        "|  | 2025 H1 | 2025 H2 | 2026 H1 |",
        "| --- | --- | --- | --- |",
        *["| Share | 10% |  | 30% |"] * 2,
    ]


def test_a_chart_gives_dates_as_dates():
    labels = f"<c:numCache><c:formatCode>m/d/yyyy</c:formatCode>{points(46085)}</c:numCache>"
    assert chart_lines(labels, [1])[1] == "|  | 2026-03-04 |"


def test_a_diagram_keeps_its_ranks():
    people = "".join(f'<pt modelId="{name}"><t>{slide_line(name)}</t></pt>' for name in ("Clerk", "Chief", "Deputy"))
    ranks = '<cxn srcId="Deputy" destId="Clerk"/><cxn srcId="Chief" destId="Deputy"/>'
    parts = {"ppt/data.xml": f"<model><ptLst>{people}</ptLst><cxnLst>{ranks}</cxnLst></model>"}
    found = lines(frame('<relIds r:dm="diagramData0"/>'), links=[("diagramData", "data.xml")], parts=parts)
    assert found == ["[Diagram]", "- Chief", "  - Deputy", "    - Clerk"]
