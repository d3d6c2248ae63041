"""Starts a workflow on a message from the canvas, the terminal, the HTTP API or its public page."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from deepnode import Hint, Look, NodeConfig, trigger_spec
from deepnode.kit import Name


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


SPEC = trigger_spec(
    type="trigger_chat",
    title="Chat",
    description="Starts the workflow when a chat message arrives.",
    config=ChatConfig,
    admits_guests=lambda config: config.public,
    look=Look(color="#f97316", icon="comments"),
)
