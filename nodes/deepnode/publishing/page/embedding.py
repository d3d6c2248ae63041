"""The chat on the owner's own site: the script that adds its button, and the sites that may show it."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from deepnode.catalog.trigger_chat import ChatConfig
from deepnode.languages.catalogues import Language, catalogue_of
from deepnode.publishing.page.palette import palette_of

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SETTINGS = "SETTINGS_FROM_THE_SERVER"


def launcher_settings(chat: ChatConfig | None, language: Language) -> dict[str, Any] | None:
    """None if the page is off. The script is still served, so that a site's own calls of it do not fail."""
    if chat is None:
        return None
    palette, words = palette_of(chat.color, is_dark=False), catalogue_of(language).page
    return {"color": palette.fill, "textColor": palette.on_fill, "open": words["chat"], "close": words["close"]}


def embedding_script(source: str, chat: ChatConfig | None, language: Language) -> str:
    return source.replace(f'"{_SETTINGS}"', json.dumps(launcher_settings(chat, language)))


def is_listed(site: str, allowed_origins: Sequence[str]) -> bool:
    """As a browser reads `frame-ancestors`. The browser enforces the list, and this only lets a refusal say why."""
    try:
        return any(_covers(allowed, site) for allowed in allowed_origins)
    except ValueError:
        return False


def _covers(allowed: str, site: str) -> bool:
    listed, given = urlsplit(allowed), urlsplit(site)
    pattern, host = listed.hostname or "", given.hostname or ""
    fits_host = host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern
    own_port = None if given.port == _DEFAULT_PORTS.get(given.scheme) else given.port
    listed_port = None if listed.port == _DEFAULT_PORTS[listed.scheme] else listed.port
    return fits_host and own_port == listed_port and given.scheme in (listed.scheme, "https")
