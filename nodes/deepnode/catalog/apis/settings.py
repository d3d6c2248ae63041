"""The settings that `http_request` and `openapi` share: where requests go, and what each one carries."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field

from deepnode import Carried, Hint, Problem
from deepnode.catalog.fixed_arguments import carried_in
from deepnode.kit import Headers, Trimmed, UserTemplate, exact_url

SLOT = "\x00"
"""Stands for an expression."""


def _checked_base_url(source: str) -> str:
    template = UserTemplate(source)
    before, slot, _ = (shape := template.with_stand_in(SLOT)).partition(SLOT)
    if slot and not re.match(r"https?://[^/?#]+[/?]", before):
        raise ValueError(
            "an expression cannot choose the host, to which the key is sent. Put it after a slash, as in "
            "https://shop.example.com/customers/{{ user.claims.sub }}."
        )
    address, _, fragment = shape.partition("#")
    names = (pair.partition("=")[0] for pair in address.partition("?")[2].split("&"))
    if SLOT in fragment or any(SLOT in name for name in names):
        raise ValueError("an expression can be a part of the path, or a value in the query. Move it there.")
    exact_url(template.with_stand_in("x"))
    return source


def _checked_headers(headers: dict[str, str]) -> dict[str, str]:
    for value in headers.values():
        UserTemplate(value)
    return headers


BaseUrl = Annotated[Trimmed, AfterValidator(_checked_base_url), Hint(grants="Lets the agent reach", takes_braces=True)]
Credential = Annotated[
    Trimmed,
    Hint("service_credential", grants="Sends requests with the key"),
    Field(title="Key", description="The name of a stored key. It is sent only to the URL that it was stored for."),
]
CredentialHeader = Annotated[
    Trimmed,
    Hint("line", advanced=True),
    Field(
        title="Key header",
        description="The header that carries the key, such as `X-Api-Key` or `Authorization: Token`. Leave it empty "
        "to send a bearer token.",
    ),
]
UserHeaders = Annotated[
    Headers,
    AfterValidator(_checked_headers),
    Hint("pairs", advanced=True, takes_braces=True, example="Accept: application/json"),
    Field(
        title="Headers",
        description="Extra headers for every request. A value can be an expression, such as `{{ user.claims.sub }}`. "
        "Do not put secrets here.",
    ),
]


def key_header_problems(credential: str, header: str) -> Iterator[Problem]:
    if not re.fullmatch(r"([\w-]+(: ?[A-Za-z-]{0,16})?)?", header, re.ASCII):
        yield Problem("give the header's name alone, such as X-Api-Key. The key is added to it.", "credential_header")
    elif header and not credential:
        message = "there is no key to put into it. Choose a credential."
        yield Problem(message, "credential_header", severity="warning", code="no_effect")


def carried_by_all(base_url: str, headers: dict[str, str]) -> list[Carried]:
    places = {"its address": base_url, **{f"the header {name}": value for name, value in headers.items()}}
    filled = {place: source for place, source in places.items() if not UserTemplate(source).is_constant}
    return [each for place, source in filled.items() for each in carried_in(place, source)]
