"""The lines that the readers add to a document's text."""

import re

PLACE = re.compile(r"^\[(?:(Page \d+)|(Slide \d+)|(Sheet: .+))\]$", re.MULTILINE)
"""The line that starts a page, a slide or a sheet."""
SCAN_NOTE = "[This page is a picture, such as a scan.]"
SCANNED_PAGE = re.compile(rf"^\[Page (\d+)\]\n{re.escape(SCAN_NOTE)}$", re.MULTILINE)
