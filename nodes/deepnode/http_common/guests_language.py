"""The language in which a request is told deepnode's notices. It is English for all but guests."""

from starlette.datastructures import Headers
from starlette.types import Scope

from deepnode.languages.catalogues import ENGLISH, Language, best_language


def choose_language(scope: Scope) -> Language:
    """For a guest's request. The request keeps it, for a refusal."""
    scope["language"] = best_language(Headers(scope=scope).get("accept-language", ""))
    return language_of(scope)


def language_of(scope: Scope) -> Language:
    language: Language = scope.get("language", ENGLISH)
    return language
