"""Starts a workflow on a message from the canvas, the terminal, the HTTP API or its public page."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from deepnode import Hint, Language, Look, NodeConfig, Problem, Service, trigger_spec
from deepnode.kit import Name, Trimmed

# Anyone with one signed token can try secrets against it at leisure, so a short one would be found.
IDENTITY = Service(name="identity", url="", key_name="identity secret", shortest_key=32)


def _origin(given: str) -> str:
    """People paste the URL of a page. What is left of it goes into a header, so nothing else may be in it."""
    parts = urlsplit(given if "://" in given else f"https://{given}")
    origin = f"{parts.scheme}://{parts.netloc}".lower()
    if not re.fullmatch(r"https?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]{1,5})?", origin):
        raise ValueError("write one site on each line, such as https://shop.example.com.")
    return origin


def _color(given: str) -> str:
    """It goes into the page's styles, so nothing else may be in it."""
    digits = given.lower().removeprefix("#")
    if not re.fullmatch(r"[0-9a-f]{3}|[0-9a-f]{6}", digits):
        raise ValueError("write a colour as three or six hex digits, such as #0f766e.")
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


def _of_the_look(**hint: Any) -> Hint:
    return Hint(group="The page's look", show_when={"public": True}, **hint)


_LANGUAGES = {
    "auto": "Each visitor's own",
    "en": "English",
    "es": "Spanish",
    "de": "German",
    "fr": "French",
    "pt": "Portuguese",
    "ja": "Japanese",
    "zh": "Chinese",
}


class ChatConfig(NodeConfig):
    """The chat."""

    public: Annotated[bool, Hint(grants="Lets anyone on the web run it")] = Field(
        False,
        title="Public page",
        description="Gives this workflow a chat page. Anyone who can reach this server can use it, at your cost, up "
        "to the daily limits.",
    )
    allowed_origins: Annotated[list[Annotated[Name, AfterValidator(_origin)]], Hint(show_when={"public": True})] = (
        Field(
            [],
            max_length=50,
            title="Sites that may embed it",
            description="The sites that may show the chat page inside their own, such as `https://shop.example.com` "
            "or `https://*.example.com`.",
        )
    )
    identity_credential: Annotated[Trimmed, Hint("identity_secret")] = Field(
        "",
        max_length=40,
        title="Identity secret",
        description="The name of a stored secret. Your site signs a token with it for each customer, so that tools "
        "know who is signed in.",
    )
    require_identity: bool = Field(
        False,
        title="Only for people who are signed in",
        description="Turns away anyone on the public page, or with a guest key, whom your site has not signed in.",
    )
    title: Annotated[Trimmed, _of_the_look()] = Field(
        "",
        max_length=80,
        title="Title",
        description="The heading of the public page. With a title, visitors do not see the workflow's own name or "
        "description.",
    )
    greeting: Annotated[Trimmed, _of_the_look(widget="text")] = Field(
        "",
        max_length=2000,
        title="Greeting",
        description="The text that welcomes a visitor to the public page, in Markdown. The model does not read it.",
    )
    suggestions: Annotated[list[Annotated[Name, Field(max_length=120)]], _of_the_look()] = Field(
        [],
        max_length=6,
        title="Suggestions",
        description="First messages that a visitor can send with one press.",
    )
    color: Annotated[Trimmed, AfterValidator(_color), _of_the_look(widget="color")] = Field(
        "#7c3aed",
        title="Colour",
        description="The colour of the public page's buttons and of the visitor's messages. Its shade is adjusted "
        "where it would be hard to read.",
    )
    language: Annotated[Literal["auto", Language], _of_the_look(labels=_LANGUAGES)] = Field(
        "auto",
        title="Language",
        description="The language of the public page's buttons and notices. The agent's prompt decides the language "
        "of its answers.",
    )


def _check(config: ChatConfig, _wired: object) -> Iterator[Problem]:
    if config.require_identity and not config.identity_credential:
        yield Problem("nobody can sign in yet. Choose an identity secret, or turn this off.", "require_identity")


SPEC = trigger_spec(
    type="trigger_chat",
    title="Chat",
    description="Starts the workflow when a chat message arrives.",
    config=ChatConfig,
    check=_check,
    service=IDENTITY,
    admits_guests=lambda config: config.public,
    acts_at_once=("public", "allowed_origins", "identity_credential", "require_identity"),
    look=Look(color="#f97316", icon="comments"),
)
