"""A reader's job on a fetched page: the article without its menus, and its title and date."""

import re

from deepnode.documents.lines import packed, unpacked
from deepnode.plumbing.readers.jobs import Output


def article(content: bytes, url: str) -> Output:
    import trafilatura

    html = unpacked(content)
    if not re.search(r"<html\b", html, re.IGNORECASE):
        html = f"<html><body>{html}</body></html>"  # The library finds nothing in a fragment.
    text = trafilatura.extract(html, url=url, output_format="markdown", include_links=True)
    # A date that the page declares. The library would otherwise take any year in its text.
    about = trafilatura.extract_metadata(html, extensive=False)
    declared = {"title": about.title or "", "date": about.date or ""}
    return Output(packed(text or trafilatura.html2txt(html)), declared)
