"""A trigger starts runs. The server keeps one at work for each trigger node of an active workflow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from deepnode.spec.background import Origin
from deepnode.spec.errors import NotFoundError
from deepnode.spec.exposure import Exposure
from deepnode.spec.identity import Speaker

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.responses import Response

TriggerState = Literal["off", "connecting", "online", "problem"]

PAYLOAD_KEYS = ("text", "user", "chat", "files")
"""Those that `trigger.payload` always has."""


@dataclass(frozen=True)
class Message:
    """What starts a run."""

    text: str
    speaker: Speaker = field(default_factory=Speaker)
    files: Mapping[str, bytes] = field(default_factory=dict)
    trigger: str = "trigger_chat"
    """Where it enters: a node type, or `#` and a node's id. A trigger's context fills it in."""
    payload: Mapping[str, Any] = field(default_factory=dict)
    is_guest: bool = False
    """Whether it is from a stranger, who is then told nothing of the workflow's insides."""
    owner_decides: bool = False
    """Whether its sender cannot be asked for approvals, as when it is a program. A guest never is."""
    is_personal: bool = True
    """False if its user stands for several people, or others read along. The agents then have no memory files."""
    sender_name: str = ""
    """What the owner is shown beside the user's id."""
    sender_handle: str = ""
    """What else a channel needs to know later whether it still admits them, such as a user name."""
    origin: Origin = "message"
    """Only a `message` steers a run, answers a question or cancels a waiting call. The others wait for their turn."""
    deliver: bool = False
    """Whether the reply goes to the conversation's channel. It always does if the origin is not `message`."""
    history: Sequence[tuple[str, str]] = ()
    """What each agent is given ahead of it, as (`system`, `user` or `assistant`, text)."""
    is_one_off: bool = False
    """Whether its sender keeps the conversation, so that the agents remember nothing, and start nothing for later."""
    outside_text: str = ""
    """Names the part of it that a stranger could have written, such as "a forwarded message". Files always count."""
    exposure: Exposure = field(default_factory=Exposure)
    """For a text that a model wrote, such as a reminder's: what it had been exposed to."""
    claims: Mapping[str, Any] = field(default_factory=dict)
    """What is known of its sender for certain, such as `sub`. Tools act on these, so verify them first."""
    timezone: str = ""
    """Its sender's own, such as `Asia/Tokyo`, if that is known. It is kept for their later messages."""


class TriggerContext(Protocol):
    """What the server does for a trigger."""

    @property
    def config(self) -> Any:
        """The node's settings as they are now."""

    @property
    def description(self) -> str:
        """The workflow's description."""

    @property
    def timezone(self) -> str:
        """The workflow's time zone."""

    async def submit(self, message: Message, key: str = "") -> str:
        """Saves a run and returns its id. A message with the key of an earlier one gets that run."""

    async def report(self, state: TriggerState, detail: str = "", *, name: str | None = None) -> None:
        """Shows the state on the node. `detail` is a problem's cause, and `name` what people know the source by."""

    async def note(self, key: str) -> Any:
        """What `set_note` stored, or None. All nodes of one type share their notes."""

    async def set_note(self, key: str, value: Any, *, days: float | None = None) -> None:
        """Stores JSON data for this many days, or for good."""


class Trigger:
    """Override what applies. Only `receive` and `facts` are called in every server process; one process does the rest.

    After an edit to its settings or to a credential it is replaced, unless the new one equals it.
    """

    context: TriggerContext
    """Set before any method is called."""

    @property
    def source(self) -> str:
        """Names an account that only one node may listen to. Empty means that the node itself is the source."""
        return ""

    @property
    def has_webhook(self) -> bool:
        return type(self).receive is not Trigger.receive

    async def connect(self) -> None:
        """Gets ready. If this or `listen` raises, the node shows the cause, and both are tried again."""

    async def listen(self) -> None:
        """Fetches messages, or waits for a time, until it is cancelled."""

    async def close(self) -> None:
        """Follows every `connect`, also one that failed."""

    async def receive(self, request: Request) -> Mapping[str, Any] | Response | None:
        """Takes a POST to `/hooks/{workflow}/{node}`, which needs no token: check the sender. JSON goes with a 202."""
        raise NotFoundError("This trigger has no webhook.")

    async def facts(self) -> Mapping[str, Any]:
        """JSON data to show with its state."""
        return {}
