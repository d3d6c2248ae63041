"""The catalogue of each language, and which one a reader gets."""

import gettext
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, get_args

Language = Literal["en", "es", "de", "fr", "pt", "ja", "zh"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
ENGLISH: Language = "en"

_WISH = re.compile(r"\s*(?P<language>[a-z]+)(?:[-_][a-z0-9]+)*\s*(?:;\s*q=(?P<weight>[01](?:\.[0-9]*)?))?\s*")


@dataclass(frozen=True)
class Catalogue:
    plural_form: Callable[[int], int]
    thousands_separator: str
    notices: Mapping[str, str | list[str]]
    """By code. One with a count may have a text for each plural form."""
    page: Mapping[str, str]
    """The public page's own words."""


@cache
def catalogue_of(language: Language) -> Catalogue:
    """Its `plural` is a rule as gettext writes them."""
    stored = json.loads(files(__package__).joinpath(f"{language}.json").read_bytes())
    return Catalogue(plural_form=gettext.c2py(stored.pop("plural")), **stored)


def best_language(wishes: str) -> Language:
    """For a tag such as `pt-BR`, or a whole Accept-Language header. English if none of its languages is known."""
    readable = filter(None, map(_WISH.fullmatch, wishes.lower().split(",")))
    weighted = [(wish["language"], float(wish["weight"] or 1)) for wish in readable]
    wanted = [name for name, weight in sorted(weighted, key=lambda each: -each[1]) if weight > 0]
    return min((each for each in LANGUAGES if each in wanted), key=wanted.index, default=ENGLISH)
