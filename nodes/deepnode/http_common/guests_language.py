"""The language in which a request is told deepnode's notices. It is English for all but guests."""

from starlette.datastructures import Headers
from starlette.types import Scope

from deepnode.catalog.trigger_chat import ChatConfig
from deepnode.languages.catalogues import ENGLISH, Language, best_language


def choose_language(scope: Scope, chat: ChatConfig | None = None) -> Language:
    """For a guest's request, with the chat whose page it is for. The request keeps it, for a refusal."""
    if chat and chat.language != "auto":
        scope["language"] = chat.language
    else:
        scope["language"] = best_language(Headers(scope=scope).get("accept-language", ""))
    return language_of(scope)


def language_of(scope: Scope) -> Language:
    language: Language = scope.get("language", ENGLISH)
    return language
