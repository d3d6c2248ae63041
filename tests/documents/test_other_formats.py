"""DOC, XLS, PPT, OpenDocument, RTF, EPUB, e-mail, and the PDFs and recordings that libraries misread."""

import base64
import shutil
import subprocess
from email.message import EmailMessage
from io import BytesIO
from pathlib import Path

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, NameObject

from deepnode.documents.audio import audio_extension
from deepnode.kit import UnreadableError, text_of
from tests.support.documents import docx, pdf, zipped
from tests.support.servers import missing

SOURCES = Path(__file__).parent / "sources"
STRUCK, MERGED = "Fees are ~~not~~ refundable.", "| Basic | [merged: Basic] | 9 |"
RAISED = "Up to 10⁵ litres of H₂O."
EXPECTED = {
    "marks.fodt doc": [
        *(STRUCK, MERGED, RAISED, "Notice: [Deleted in a tracked change: thirty]fourteen days.[Hidden: Unseen]"),
        *("Take 50 μg [Footnote 1] daily. [Comment 1]", "[Footnote 1] With water", "[Comment 1] Ask a doctor"),
        *("[the terms](https://example.com/terms)", "[Header] Draft only", "[Text box 1] Keep cool"),
    ],
    "marks.fodt odt": [
        *(STRUCK, MERGED, RAISED, "fourteen days.[Hidden: Unseen]", "[In this file, not shown: headers or footers]"),
        "Take 50 μg[Note 1] daily. [Comment: Ask a doctor]",
    ],
    "marks.fodt rtf": [
        STRUCK,
        MERGED,
        RAISED,
        "~~thirty~~fourteen days.[Hidden: Unseen]",
        "50 μg",
        "comments; headers or",
    ],
    "marks.fods xls": ["[Hidden columns: B]\n1 | It is ~~not~~ 10⁵ | Cost |\n2 | Old | [Hidden row]"],
    "marks.fodp ppt": ["[Slide 1]\n[This slide is hidden.]\nIt is 10⁵"],
    "sales.fods xls": [
        *("[Sheet: Sales]", "3 | 2026-03-04 | 1234.50€ | 12.5% |", "[Sheet: Затраты]"),
        *("[Comment on B3] Ask finance", "[Text box] Unaudited figures"),
    ],
    "pitch.fodp ppt": ["Roadmap\nGrouped label", "[Notes] Pause here", "[Slide 2]\n| Launch | March |"],
}


@pytest.mark.slow
def test_older_formats_read_as_libreoffice_saves_them(tmp_path):
    """One test, because the program is slow to start."""
    if not shutil.which("soffice"):
        missing("LibreOffice. On Debian: apt-get install libreoffice-writer libreoffice-calc libreoffice-impress")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    for name, parts in EXPECTED.items():
        source, kind = name.split()
        command = ["soffice", profile, "--headless", "--convert-to", kind, SOURCES / source]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        text = text_of((tmp_path / source).with_suffix(f".{kind}").read_bytes())
        assert [part for part in parts if part not in text] == [], text


@pytest.mark.parametrize(
    ("kind", "source", "part"),
    [
        ("spreadsheet", "sales.fods", "[Sheet: Затраты]\n\n| Аренда |"),
        ("presentation", "pitch.fodp", "[Slide 2]\n\n| Launch | March |"),
    ],
)
def test_an_open_document_names_its_places(kind, source, part):
    content = (SOURCES / source).read_text().replace("office:document", "office:document-content")
    assert part in text_of(zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content}))


def test_bold_text_and_backslashes_in_rtf_stay_as_they_are():
    text = text_of(rb"{\rtf1 {\b Bold} {\i and} C:\\super\\b m{\super 2}\par}")
    assert text == "Bold and C:\\super\\b m²"


def test_an_rtf_keeps_the_meaning_of_its_symbols():
    fonts = rb"{\fonttbl{\f0 Arial;}{\f3\fcharset2{\*\panose 0505}Symbol;}}"
    field = rb'{\field{\*\fldinst SYMBOL 109 \\f "Symbol"}{\fldrslt\f3\fs20}}'
    text = text_of(rb"{\rtf1%s\f0 50 {\f3 m}g, {\f3\'b3}5, {\f3\u-3987\'3f}m, %sl\par}" % (fonts, field))
    assert text == "50 μg, ≥5, μm, μl"


def test_an_open_document_names_only_the_gaps_that_it_has():
    content = (SOURCES / "marks.fods").read_text().replace("office:document", "office:document-content")
    text = text_of(zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content}))
    assert text.startswith("[In this file, not shown: which rows, columns or sheets are hidden]\n")


def epub(body, more):
    package = '<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="a" href="text/a%20b.xhtml"/>'
    package += '</manifest><spine><itemref idref="a"/></spine></package>'
    chapter = '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><link rel="stylesheet" href="../a.css"/>'
    container = '<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>'
    parts = {"META-INF/container.xml": container, "book.opf": package}
    parts["text/a b.xhtml"] = f"{chapter}</head><body>{body}</body></html>"
    return zipped({"mimetype": "application/epub+zip", **parts, **more})


def test_a_books_chapters_are_read_like_web_pages_with_their_style_sheets():
    body = '<h1>Area</h1><p>9 m<b class="up"/> or m<span class="up">2</span><span class="off">Unseen</span></p>'
    body += '<ol type="a" start="2"><li class="off on">Hall</li></ol>'
    sheet = ".up { vertical-align: super } li.on { display: block } .off { display: none } a:unknown { display: none }"
    assert text_of(epub(body, {"a.css": sheet})) == "# Area\n\n9 m or m²\n\nb. Hall"


def test_a_book_with_encrypted_chapters_is_refused():
    listing = '<encryption><CipherReference URI="text/a%20b.xhtml"/></encryption>'
    with pytest.raises(UnreadableError, match="without DRM"):
        text_of(epub("", {"META-INF/encryption.xml": listing}))


def test_an_email_is_decoded_and_one_locked_attachment_spoils_nothing():
    message, earlier = EmailMessage(), EmailMessage()
    message["From"], message["Subject"], earlier["Subject"] = "Hélène <h@example.com>", "Größe", "Before"
    earlier.set_content("Цена", charset="koi8-r", cte="base64")
    message.set_content("The plain copy.")
    message.add_alternative("<p>It is <s>not</s> paid.</p>", subtype="html", cte="base64")
    for name, content in {"locked.pdf": pdf("x", password="p"), "terms.docx": docx("Net 30")}.items():
        message.add_attachment(content, maintype="application", subtype="octet-stream", filename=name)
    message.add_attachment(earlier)
    assert text_of(message.as_bytes(), "mail.EML").split("\n\n") == [
        "From: Hélène <h@example.com>\nSubject: Größe",
        "It is ~~not~~ paid.",
        "[Attachment, not shown: locked.pdf, as the PDF is locked with a password]",
        "[Attachment: terms.docx]\nNet 30",
        "[Attached e-mail]",
        "Subject: Before",
        "Цена",
    ]


def test_an_email_in_base64_inside_an_email_is_decoded():
    head = b"Subject: Fwd\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    text = text_of(head + base64.encodebytes(b"Subject: Hours\n\nWe open at 9."), "mail.eml")
    assert text == "Subject: Fwd\n\n[Attached e-mail]\n\nSubject: Hours\n\nWe open at 9."


def test_an_email_that_wrongly_says_it_is_ascii_keeps_its_letters():
    message = "Subject: Dose\nContent-Type: text/plain; charset=US-ASCII\n\nGrüße, 50 µg"
    assert text_of(message.encode(), "mail.eml") == "Subject: Dose\n\nGrüße, 50 µg"


def test_a_malformed_address_does_not_make_an_email_unreadable():
    message = 'To: Hélène <h@>, "\nSubject: Hours\n\nWe open at 9.'
    assert text_of(message.encode(), "mail.eml") == message


@pytest.mark.parametrize(
    ("drawn", "read"),
    [("abcde", "السلام"), ("Our own sign is abcde 25 cd for now", "Our own sign is لس 25 السلام for now")],
)
def test_arabic_in_a_pdf_is_in_reading_order(drawn, read):
    # From left to right on the page: meem, the ligature of lam and alef, seen, lam and alef.
    writer, meanings = PdfWriter(BytesIO(pdf(drawn))), DecodedStreamObject()
    glyphs = "<61> <0645> <62> <06440627> <63> <0633> <64> <0644> <65> <0627>"
    meanings.set_data(f"begincmap 5 beginbfchar {glyphs} endbfchar endcmap".encode())
    writer.pages[0]["/Resources"]["/Font"]["/F"][NameObject("/ToUnicode")] = writer._add_object(meanings)
    writer.write(file := BytesIO())
    assert text_of(file.getvalue()) == f"[Page 1]\n{read}"


def test_an_mp3_at_8_khz_needs_no_tag():
    frame = b"\xff\xe3\x18\xc4" + bytes(68)
    assert audio_extension(frame * 9, "Call.MP3") == "mp3"
    assert audio_extension(b"Just words.", "voice.mp3") == ""
