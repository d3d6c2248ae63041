"""Documents as LibreOffice saves them."""

import re
import shutil
import subprocess
from pathlib import Path

from deepnode.kit import text_of
from tests.support.servers import missing

SOURCES = Path(__file__).parent / "sources"
FORMATS = {"contract.fodt": "docx", "sales.fods": "xlsx", "pitch.fodp": "pptx"}
EXPECTED = {
    "contract.docx": [
        "## 2.2 Termination\n(a) by notice\n(b) for breach\n  iv. late payment",
        "| Schedule |  |\n| --- | --- |\n| Setup once | 900 |",
        "[the terms](https://example.com/terms)",
        "Legal: Check this link.",
        "[Header] Confidential draft",
    ],
    "contract.pdf": ["Registered in Tallinn\n", "[Page 2]"],
    "sales.xlsx": [
        "[Sheet: Sales]\n1 | Quarterly report |\n3 | 2026-03-04 | 1234.50€ | 12.5% | 2469.00€",
        "[Comment on B3] Ask finance",
        "Unaudited figures",
        "[Sheet: Затраты]\n1 | Аренда |",
    ],
    "pitch.pptx": ["[Slide 1]\nRoadmap", "[Notes] Pause here", "[Slide 2]\n| Launch | March |"],
}


def test_no_visible_text_is_lost(tmp_path):
    """One test, because the program is slow to start. What it prints to a PDF is what a person sees."""
    if not shutil.which("soffice"):
        missing("LibreOffice. On Debian: apt-get install libreoffice-writer libreoffice-calc libreoffice-impress")

    def convert(kind, *names):
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", kind, *(SOURCES / name for name in names)]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    def text(name):
        return text_of((tmp_path / name).read_bytes(), name)

    convert("pdf", *FORMATS)
    for source, kind in FORMATS.items():
        convert(kind, source)
        stem = source.partition(".")[0]
        printed, read = (set(re.findall(r"[^\W\d]+", text(f"{stem}.{each}"))) for each in ("pdf", kind))
        assert len(printed) > 5
        assert printed - read <= {"Page"}
    for name, parts in EXPECTED.items():
        assert [part for part in parts if part not in text(name)] == [], text(name)
    assert text("contract.docx").count("Boxed warning") == 1
