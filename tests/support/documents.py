"""Small files of the kinds that people attach."""

import random
from io import BytesIO
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

PNG = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256))
OGG = b"OggS\x00\x02" + bytes(range(256))
_SCHEMAS = "http://schemas.openxmlformats.org"


def pdf(*pages, password=None):
    writer, file = PdfWriter(), BytesIO()
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Courier")}
    )
    for text in pages:
        page, stream = writer.add_blank_page(1200, 200), DecodedStreamObject()
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        stream.set_data(f"BT /F 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(file)
    return file.getvalue()


def scan(pages):
    from PIL import Image

    first, *rest = (Image.new("RGB", (60, 80), (40 * page, 0, 0)) for page in range(pages))
    first.save(file := BytesIO(), "PDF", save_all=True, append_images=rest)
    return file.getvalue()


def photo(width, height, orientation=1):
    from PIL import Image

    noise, exif = random.Random(1).randbytes(width * height * 3), Image.Exif()
    exif[0x0112] = orientation
    Image.frombytes("RGB", (width, height), noise).save(file := BytesIO(), "JPEG", quality=95, exif=exif)
    return file.getvalue()


def zipped(parts):
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def docx(*paragraphs, body="", head="", **parts):
    body += "".join(f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>" for text in paragraphs)
    kind = f"{_SCHEMAS}/officeDocument/2006/relationships/officeDocument"
    link = f'<Relationship Id="rId1" Type="{kind}" Target="word/document.xml"/>'
    root = f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
    links = f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{link}</Relationships>'
    return zipped({"_rels/.rels": links, "word/document.xml": head + root, **parts})


def xlsx(**sheets):
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := BytesIO())
    return file.getvalue()


def sheet_of(rows):
    """A workbook with these rows as XML, for what a library would not write."""
    with ZipFile(BytesIO(xlsx(Sheet=[]))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = f'<worksheet xmlns="{_SCHEMAS}/spreadsheetml/2006/main"><sheetData>{rows}</sheetData></worksheet>'
    return zipped({**parts, "xl/worksheets/sheet1.xml": sheet})
