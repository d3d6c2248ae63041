"""The page's language, words and look. They are in its HTML, so it needs no request and no visitor for them."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from html import escape
from typing import Any

from deepnode.catalog.trigger_chat import ChatConfig
from deepnode.languages.catalogues import Language, catalogue_of
from deepnode.plumbing.text import well_formed
from deepnode.publishing.page.palette import palette_of


def page_html(source: str, document: Mapping[str, Any], chat: ChatConfig, language: Language) -> str:
    """With a title, the workflow's own name and description stay the owner's."""
    words = catalogue_of(language).page
    title = chat.title or document.get("name") or words["chat"]
    look = {
        "title": title,
        "description": "" if chat.title else document.get("description") or "",
        "greeting": chat.greeting,
        "suggestions": chat.suggestions,
        "words": words,
    }
    # Without a "<", no text can end the element that it stands in.
    data = json.dumps(look, ensure_ascii=False).replace("<", "\\u003c")
    head = f'<title>{escape(title)}</title><script type="application/json" id="look">{data}</script>'
    opening = f'<html lang="{language}" style="{_color_variables(chat.color)}">'
    return str(well_formed(source.replace('<html lang="en">', opening).replace("<title>Chat</title>", head)))


def _color_variables(color: str) -> str:
    palettes = {"light": palette_of(color, is_dark=False), "dark": palette_of(color, is_dark=True)}
    return ";".join(
        f"--{scheme}-{name.replace('_', '-')}:{shade}"
        for scheme, palette in palettes.items()
        for name, shade in asdict(palette).items()
    )
