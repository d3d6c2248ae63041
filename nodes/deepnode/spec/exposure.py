"""What a model has been exposed to: outside text, and the URLs that it was given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from deepnode.plumbing.text import clip

_KEPT_TEXTS = 3
_KEPT_URLS = 5000


@dataclass(frozen=True)
class Exposure:
    """It goes wherever the model's words go: to later turns, later steps, background tasks and their reports.

    Its fields are a stored format.
    """

    outside: tuple[str, ...] = ()
    """Names the latest texts that a stranger could have written."""
    new_outside: tuple[str, ...] = ()
    """The same for those that arrived during the message at hand."""
    seen_urls: tuple[str, ...] = ()
    """The digests of those that a person, the settings or a tool gave."""
    sent_urls: tuple[str, ...] = ()
    """The digests of those that the model made up and gave to a tool or a reminder, which may echo them."""
    allowed_nodes: tuple[str, ...] = ()
    """The nodes whose tools a person has allowed for the conversation, despite outside text."""

    @classmethod
    def to(cls, *outside: str) -> Self:
        """A stranger may have chosen part of a name, so it is kept to one short and visible line."""
        lines = ("".join(filter(str.isprintable, " ".join(name.split()))) for name in outside if name)
        names = tuple(clip(line, 120) for line in lines)
        return cls(outside=names, new_outside=names)

    def as_earlier(self) -> Self:
        """As a later message finds it."""
        return replace(self, new_outside=())

    @classmethod
    def joined(cls, parts: Iterable["Exposure"]) -> Self:
        listed = list(parts)

        def latest(name: str, most: int) -> tuple[str, ...]:
            items = [item for part in listed for item in getattr(part, name)]
            return tuple(dict.fromkeys(reversed(items)))[:most][::-1]

        return cls(
            outside=latest("outside", _KEPT_TEXTS),
            new_outside=latest("new_outside", _KEPT_TEXTS),
            seen_urls=latest("seen_urls", _KEPT_URLS),
            sent_urls=latest("sent_urls", _KEPT_URLS),
            allowed_nodes=tuple(dict.fromkeys(node for part in listed for node in part.allowed_nodes)),
        )

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{name: tuple(items) for name, items in stored.items()})

    def as_stored(self) -> dict[str, list[str]]:
        return {name: list(items) for name, items in vars(self).items() if items}
