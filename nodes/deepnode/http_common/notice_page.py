"""What a person sees in place of a page that cannot be shown."""

from collections.abc import Mapping
from html import escape

from fastapi.responses import HTMLResponse

from deepnode.languages.catalogues import Language

# It holds nothing but one sentence, so any site may show it in a frame.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_PAGE = """<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
  :root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; background: #fff; color: #1b1b29 }}
  @media (prefers-color-scheme: dark) {{ :root {{ background: #191922; color: #ececf4 }} }}
  body {{ display: grid; place-content: center; min-height: 100dvh; margin: 0 }}
  main {{ max-width: 24em; padding: 24px; text-align: center; overflow-wrap: anywhere }}
  svg {{ width: 48px; fill: none; stroke: #8b8ba3; stroke-width: 1.5; stroke-linejoin: round }}
</style>
<main>
  <svg viewBox="0 0 24 24" aria-hidden="true"><path d="M3 4h18v13H9l-6 4zM8 10.5h8"/></svg>
  <p>{sentence}</p>
</main>
</html>
"""


def notice_page(title: str, sentence: str, language: Language, status: int, headers: Mapping[str, str]) -> HTMLResponse:
    page = _PAGE.format(language=language, title=title, sentence=escape(sentence))
    return HTMLResponse(page, status, {**headers, "content-security-policy": _POLICY})
