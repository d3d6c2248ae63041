"""Made-up documents, as LibreOffice prints them and as we read them. Each word is used once, so it can be found."""

import random
import re
import shutil
import subprocess
import unicodedata
from itertools import count, pairwise

import pypdfium2
import pytest

from tests.support import office
from tests.support.office import cell, field, item, level, paragraph, run, slide_line, word_cell
from tests.support.servers import missing

FORMATS = [
    *('"HK$"#,##0', "#,##0.00 [$€-407]", "0.0%", "#,##0.00;(#,##0.00)", '0.0,"k"', "0.00E+00", "000000", "# ?/8"),
    *('0.000" kg"', '[>500]"high";"low"', "General"),
]
SEEDS = range(3)
COLUMNS = 4
# What we add to a text, and what we say that nobody sees.
MARKS = re.compile(r"(?m)^.*\[Hidden row\]|\[(Hidden|merged|Sheet|Slide)[^]]*\]|\]\([^)]*\)|^\d+ \||~~|---|[|\[]")


class Maker:
    def __init__(self, seed):
        self.chance, self._serial = random.Random(seed), count(100)
        self.words_in_cells = []

    def word(self):
        return "".join(self.chance.choices("abcdeghkmnopqrsuvwxyz", k=4)) + str(next(self._serial))

    def cell_word(self):
        self.words_in_cells.append(self.word())
        return self.words_in_cells[-1]

    def grid(self):
        """Rows of cells, each with its column, its width and its word. The head has every column."""
        yield [(column, 1, self.cell_word()) for column in range(COLUMNS)]
        for _ in range(5):
            edges = [0, *sorted(self.chance.sample(range(1, COLUMNS), self.chance.randint(1, 3))), COLUMNS]
            yield [(left, right - left, self.cell_word()) for left, right in pairwise(edges)]

    def document(self):
        features = [
            run(self.word(), "<w:strike/>"),
            run(self.word(), "<w:vanish/>"),
            run(self.word()) + run("25", '<w:vertAlign w:val="superscript"/>'),
            run(self.word()) + run("2", '<w:vertAlign w:val="subscript"/>'),
            field('HYPERLINK "https://example.com"', self.word()),
            f"<w:sdt><w:sdtContent>{run(self.word())}</w:sdtContent></w:sdt>",
        ]
        self.chance.shuffle(features)
        body, depth = paragraph(run(" ").join(features)) + item(self.word()), 0
        for _ in range(12):
            depth = self.chance.randint(0, min(depth + 1, 2))
            body += item(self.word(), depth=depth)
        styles = self.chance.sample(["upperRoman", "lowerLetter", "upperLetter", "lowerRoman"], 2)
        levels = level(0, styles[0], "%1.") + level(1, "decimalZero", "%1.%2") + level(2, styles[1], "(%3)")
        rows = (
            "".join(word_cell(word, f'<w:gridSpan w:val="{width}"/>') for _, width, word in row) for row in self.grid()
        )
        body += office.word_table(*rows, columns=COLUMNS) + paragraph()
        return office.document(body, numbering=office.design(1, levels) + office.listed(1, 1))

    def workbook(self):
        rows, merges = [], ""
        for number, row in enumerate(self.grid(), 1):
            rows.append("".join(cell(f"{'ABCD'[left]}{number}", word) for left, _, word in row))
            areas = (
                f"{'ABCD'[left]}{number}:{'ABCD'[left + width - 1]}{number}" for left, width, _ in row if width > 1
            )
            merges += "".join(f'<mergeCell ref="{area}"/>' for area in areas)
        for style in range(1, len(FORMATS) + 1):
            values = (round(self.chance.uniform(100, 9000) * sign, 3) for sign in (1, 1, -1))
            rows.append(
                "".join(cell(f"{at}{len(rows) + 1}", value, style) for at, value in zip("ABC", values, strict=True))
            )
        return office.workbook(
            "".join(f"<row>{row}</row>" for row in rows)
            + f'<row hidden="1">{cell(f"A{len(rows) + 1}", self.word())}</row>',
            before='<cols><col min="1" max="4" width="16" customWidth="1"/></cols>',
            after=f"<mergeCells>{merges}</mergeCells><headerFooter/>",
            styles=office.number_styles(*FORMATS),
        )

    def deck(self):
        scheme = self.chance.choice(["romanUcPeriod", "alphaLcParenR", "arabicParenBoth"])
        numbered = f'<a:buAutoNum type="{scheme}" startAt="{self.chance.randint(1, 9)}"/>'
        items = (slide_line(self.word(), 'strike="sngStrike"' * (at % 2), numbered) for at in range(5))
        return office.deck(office.shape(*items) + office.shape(slide_line(self.word()), naming='hidden="1"'))


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


def column_in_print(page, word, heads):
    def left_edge(text):
        return page.get_charbox(page.search(text).get_next()[0])[0]

    return min(range(COLUMNS), key=lambda column: abs(left_edge(heads[column]) - left_edge(word)))


def column_in_text(text, word):
    return next(line for line in text.splitlines() if f"| {word} |" in line).partition(f" {word} |")[0].count("|") - 1


@pytest.mark.slow
def test_our_text_has_the_words_numbers_and_columns_of_the_print(tmp_path):
    if not shutil.which("soffice"):
        missing("LibreOffice. On Debian: apt-get install libreoffice-writer libreoffice-calc libreoffice-impress")
    makers = {}
    for seed in SEEDS:
        for suffix, make in {"docx": Maker.document, "xlsx": Maker.workbook, "pptx": Maker.deck}.items():
            makers[path := tmp_path / f"{suffix}{seed}.{suffix}"] = Maker(seed)
            path.write_bytes(make(makers[path]))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", *makers]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    for path, maker in makers.items():
        text, words = office.read(path.read_bytes()), maker.words_in_cells
        with pypdfium2.PdfDocument(path.with_suffix(".pdf")) as printed:
            page = printed[0].get_textpage()
            assert squeezed(MARKS.sub("", text)) == squeezed(page.get_text_range()), path.name
            in_print = {word: column_in_print(page, word, words[:COLUMNS]) for word in words}
        assert {word: column_in_text(text, word) for word in words} == in_print, path.name
