"""Starts a workflow on a message from the canvas, the terminal, the HTTP API or its public page."""

import re
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from deepnode import Hint, Look, NodeConfig, Problem, Service, trigger_spec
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


class ChatConfig(NodeConfig):
    """The chat."""

    public: Annotated[bool, Hint(grants="Lets anyone on the web run it")] = Field(
        False,
        title="Public page",
        description="Anyone who can reach this server can use its chat page, at your cost. The daily limits cap that.",
    )
    allowed_origins: Annotated[list[Annotated[Name, AfterValidator(_origin)]], Hint(show_when={"public": True})] = (
        Field(
            [],
            max_length=50,
            title="Sites that may embed it",
            description="Such as `https://shop.example.com` or `https://*.example.com`.",
        )
    )
    identity_credential: Annotated[Trimmed, Hint("identity_secret")] = Field(
        "",
        max_length=40,
        title="Identity secret",
        description="Your site signs a token with this stored secret, so that tools know who is signed in.",
    )
    require_identity: bool = Field(
        False,
        title="Only for people who are signed in",
        description="Turns away visitors and users of guest keys who have no signed token.",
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
