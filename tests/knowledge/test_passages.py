"""A passage can be understood by itself: it has its headings, and whole records under their own head."""

import pytest

from deepnode.documents.extraction import extracted_text
from deepnode.documents.lines import Lines
from deepnode.knowledge.passages import passages_of
from tests.support.documents import xlsx


def cut(text, *, is_table=False):
    return list(passages_of(Lines(text), is_table=is_table))


def rows(pattern, count=90):
    return [pattern.format(number) for number in range(count)]


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("# A\n## B\nx\n### C\nx\n## D\nx\n# E\nx", ["A > B", "A > B > C", "A > D", "E"]),
        ("A\n===\n\nB\n---\nx\n\nC\n---\nx", ["A > B", "A > C"]),
        ("# A\n```sh\n# a comment\n```\n## B\nx", ["A", "A > B"]),
        ("---\ntitle: A\n---\n\nx", [""]),
        ("# A\n## B\n" + "A long line. " * 100, ["A > B"] * 3),
    ],
    ids=["nested", "underlined", "code", "front matter", "long"],
)
def test_a_passage_has_all_the_headings_above_it(text, places):
    assert [each.place for each in cut(text)] == places


def test_a_long_slide_repeats_its_title():
    first, second, other = cut("[Slide 1]\n# Gold\n" + "A point.\n" * 150 + "[Slide 2]\nNo title.")
    assert first.text.startswith("# Gold\nA point.")
    assert second.text.startswith("# Gold\nA point.")
    assert other.text == "No title."


ANSWER = '"Question {0}?","First line, {0}.\n\nSay ""hello"".\n# Fourth line\nLast line of {0}."'
TABLES = {
    "Markdown": ("# Prices\n\nIn euros.\n\n", "| Item | Price |\n|---|--:|", rows("| Item number {0} | {0} |")),
    "no outer bars": ("", "Item | Price\n--- | ---", rows("Item number {0} | {0}")),
    "an empty head": ("|  |  |\n| --- | --- |\n", "| Item | Price |", rows("| Item number {0} | {0} |")),
    "a merged title": (
        "| Prices | [merged: Prices] |\n| --- | --- |\n",
        "| Item | Price |",
        rows("| Item number {0} | {0} |"),
    ),
    "two levels": (
        "",
        "| Item | Price | [merged: Price] |\n| --- | --- | --- |\n| [merged: Item] | 2025 | 2026 |",
        rows("| Item number {0} | {0} | 7 |"),
    ),
    "long rows": ("", "| Item | Terms |\n|---|---|", rows("| Item {0} | " + "A term. " * 200 + "|", 3)),
    "CSV, a title": ("Price list,,\n", "Item,Price,Unit", rows("Item number {0},{0},kg")),
    "CSV, a comma in the title": ("Prices, in euros\n", "Item,Price,Unit", rows("Item number {0},{0},kg")),
    "CSV, a note": ("Exported on,2026-05-01\n\n", "Item,Colour", rows("Item number {0},green")),
    "CSV, semicolons": ("Prices, 2026\n", "Item;Price", rows("Item number {0};{0},50")),
    "CSV, tabs": ("", "\tPrice\tUnit", rows("Item number {0}\t{0}\tkg")),
    "CSV, many lines": ("", "Question,Answer", rows(ANSWER, 40)),
    "CSV, an open quote": ("", "Item,Size", ['"Pipe,5', *rows("Item number {0},{0}")]),
    "CSV, empty rows": ("", "Item,Price", rows("Item number {0},{0}\n,")),
}


@pytest.mark.parametrize("name", TABLES)
def test_records_stay_whole_under_their_head(name):
    above, head, records = TABLES[name]
    passages = cut(above + "\n".join([head, *records]), is_table=name.startswith("CSV"))
    assert len(passages) > 1
    assert [each.text for each in passages[1:] if not each.text.startswith(f"{head.strip()}\n")] == []
    assert [each.text for each in passages if each.text.count(head.strip()) != 1] == []
    assert [record for record in records if not any(record.rstrip("\n,") in each.text for each in passages)] == []


def test_what_follows_a_table_does_not_get_its_head():
    tables = (f"| {name} | Price |\n|---|---|\n" + "\n".join(rows("| Item number {0} | {0} |")) for name in "AB")
    passages = cut("\n\n".join([*tables, "Some words.\n" * 200]))
    heads = [each.text.partition("\n")[0] for each in passages]
    assert list(dict.fromkeys(heads)) == ["| A | Price |", "| B | Price |", "Some words."]


def test_each_table_of_a_sheet_has_its_own_head():
    cities, cars = [["Oslo", 9]] * 100, [["Volvo", 5]] * 200
    book = xlsx(Rates=[["Rates"], [], ["City", "Rate"], *cities, [], *cities, [], ["Car", "Seats"], *cars])
    passages = cut(extracted_text(book, "a.xlsx"))
    assert all("| City | Rate |" in each.text for each in passages if "Oslo" in each.text)
    assert all("| Car | Seats |" in each.text for each in passages if "Volvo" in each.text)
    assert "City" not in passages[-1].text


def test_a_passage_knows_its_line_after_records_of_many_lines():
    lines = Lines("\n".join(["Question,Answer", "Long," + "a" * 5000, *rows(ANSWER, 40)]))
    for passage in list(passages_of(lines, is_table=True))[1:]:
        first = lines.between(passage.line - 1, passage.line).strip()
        assert passage.text.startswith(f"Question,Answer\n{first}")
