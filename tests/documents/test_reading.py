import datetime
import random
from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.chart import BarChart, Reference
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject, TextStringObject

from deepnode.documents.lines import Lines
from deepnode.documents.other_formats.compound_files import compound_file
from deepnode.kit import UnreadableError, decode_text, text_of
from deepnode.spec import limits
from tests.support.documents import docx, pdf, xlsx, zipped

SAVED = [
    ("cp1251", "Товар;Цена"),
    ("koi8-r", "Товар;Цена\nХлеб;45\nМолоко;80\n"),
    ("cp1250", "Imię;Miasto\nŁukasz;Łódź\n"),
    ("cp1252", "Artikel;Preis\nKäse;3,50 €\nBrötchen;0,40 €\n"),
    ("cp1253", "Προϊόν;Τιμή\nΨωμί;2\n"),
    ("cp1256", "المنتج;السعر\nخبز;5\n"),
    ("shift_jis", "商品,価格\nパン,200\n"),
    ("gbk", "商品,价格\n面包,5\n"),
    ("euc-kr", "상품,가격\n빵,500\n"),
    ("utf-16", "Товар;Цена"),
    ("utf-8-sig", "é"),
    ("utf-8", "BMI,age ~{ab~} +AGE-"),
    ("utf-8", "a,b\n" * 100_000 + "Товар;Цена\nХлеб;45\nМолоко;80\n"),
]


@pytest.mark.parametrize(("encoding", "text"), SAVED, ids=[encoding for encoding, _ in SAVED])
def test_text_reads_as_it_was_saved(encoding, text):
    assert decode_text(text.encode(encoding))[-100:] == text[-100:]


def test_in_a_declared_charset_a_stray_byte_spoils_only_itself():
    assert decode_text("Товар;".encode() + b"\xff" + "Größe".encode(), "utf-8") == "Товар;\ufffdGröße"


@given(st.text("ab\n", max_size=20), st.integers(0, 2500))
def test_lines_hold_all_of_the_text(text, width):
    lines = Lines(whole := text + "x" * width + text)
    parts = [lines.between(at, at + 1) for at in range(lines.count)]
    assert "".join(parts) == whole
    assert all(0 < len(part) <= 1001 and "\n" not in part[:-1] for part in parts)


def test_a_sheet_keeps_its_row_numbers_types_and_uncalculated_formulas():
    book = load_workbook(BytesIO(xlsx(Sales=[["Title"], [], ["a|b", 0.1 + 0.2, "=B3*2", True]], Old=[[1]])))
    sheet = book["Sales"]
    sheet["A4"], sheet["C4"], sheet["XFD9"] = datetime.date(2026, 3, 4), 501, "far"
    sheet["C4"].number_format, book["Old"].sheet_state = "00000", "hidden"
    (chart := BarChart()).add_data(Reference(sheet, 2, 3))
    chart.title = "Margin by month"
    sheet.add_chart(chart)
    book.save(file := BytesIO())
    assert text_of(file.getvalue()).splitlines() == [
        "[Sheet: Sales]",
        "1 | Title |",
        "3 | a¦b | 0.3 | =B3*2 [not calculated] | TRUE |",
        "4 | 2026-03-04 |  | 00501 |",
        "9 | [Column XFD] far |",
        "[Chart] Margin by month",
        "|  | 1 |",
        "| --- | --- |",
        "|  | [Cells 'Sales'!$B$3] |",
        "",
        "[Sheet: Old]",
        "[This sheet is hidden.]",
        "1 | 1 |",
    ]


def test_tracked_changes_and_pictures_are_marked():
    changes = "<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins><w:r><w:t>14 days</w:t></w:r></w:ins>"
    picture = '<w:r><w:drawing><pic><cNvPr descr="A floor plan"/></pic></w:drawing></w:r>'
    assert text_of(docx(body=f"<w:p>{changes}</w:p><w:p>{picture}</w:p>")).splitlines() == [
        "[Deleted in a tracked change: 30]14 days",
        "[Picture, not shown: A floor plan]",
    ]


def test_what_was_typed_into_a_pdf_form_is_read():
    writer = PdfWriter(BytesIO(pdf("Amount:")))
    typed = {"/T": "amount", "/V": "4200 euros", "/DA": "/Helv 12 Tf 0 g"}
    field = {key: TextStringObject(text) for key, text in typed.items()}
    field |= {"/Subtype": NameObject("/Widget"), "/FT": NameObject("/Tx")}
    field["/Rect"] = ArrayObject(map(NumberObject, [100, 90, 300, 120]))
    added = writer.add_annotation(0, DictionaryObject({NameObject(key): value for key, value in field.items()}))
    fields = {NameObject("/Fields"): ArrayObject([added.indirect_reference])}
    writer.root_object[NameObject("/AcroForm")] = DictionaryObject(fields)
    writer.write(file := BytesIO())
    assert "4200 euros" in text_of(file.getvalue())


def test_a_saved_page_is_its_text():
    page = "<html><script>track()</script><h1>Rates</h1><table><tr><th>a_b</th></tr></table><a href='/x'>More</a>"
    assert text_of(page.encode(), "Rates.HTML") == "# Rates\n\n| a_b |\n| --- |\n\n[More](/x)"


def test_a_document_cannot_pull_in_a_file(tmp_path):
    (secret := tmp_path / "secret").write_text("needle")
    head = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    assert text_of(docx(head=head, body="<w:p><w:t>a&e;</w:t></w:p>")) == "a"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.docx", docx("Text")[:200], "damaged"),
        ("a.xlsx", bytes(range(256)), "damaged"),
        ("a.xlsx", compound_file({"EncryptedPackage": b""}), "locked with a password"),
        ("a.docx", compound_file({"WordDocument": b"", "EncryptedPackage": b""}), "locked with a password"),
        ("a.doc", compound_file({"WordDocument": b"\xdc\xa5"}), "Word 95 or older"),
        ("a.xls", compound_file({"Workbook": b"\x09\x08\0\0\x2f\0\0\0"}), "locked with a password"),
        ("a.ppt", compound_file({"PowerPoint Document": b"", "Current User": b""}), "it is damaged"),
        ("a.msg", compound_file({"__properties_version1.0": b""}), "Save it as EML"),
        ("a.odt", zipped({"mimetype": "application/vnd.oasis.opendocument.text"}), "damaged"),
        ("a.eml", b"\nNo headers.", "not an e-mail"),
        ("a.zip", zipped({"a.txt": "a"}), "binary file .application/zip"),
        ("a.pdf", pdf("x", password="p"), "locked with a password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(name, content, cause):
    with pytest.raises(UnreadableError, match=cause):
        text_of(content, name)


def test_a_file_past_the_unpacked_limit_is_refused():
    with pytest.raises(UnreadableError, match="limit of 250 MB"):
        text_of(docx("Text", padding=bytes(limits.UNPACKED_BYTES)))


@settings(max_examples=60)
@given(st.sampled_from([docx("Text"), xlsx(A=[[1]]), pdf("Text")]), st.integers(0, 10**6))
def test_any_damage_gives_text_or_our_error(content, seed):
    damaged, chance = bytearray(content), random.Random(seed)
    for _ in range(3):
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
    with suppress(UnreadableError):
        assert isinstance(text_of(bytes(damaged)), str)
