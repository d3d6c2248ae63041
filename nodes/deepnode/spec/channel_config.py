"""Who may use a channel. The server keeps these rules for every channel whose settings extend `ChannelConfig`."""

from typing import Annotated, Literal

from pydantic import Field

from deepnode.spec.config import Hint, Name, NodeConfig

WHO_IS_LET_IN = ("allowed_users", "owners", "allow_everyone")

_SENT_FILES = {"all": "All that the agent wrote", "linked": "Only those that the answer links to"}


class ChannelConfig(NodeConfig):
    """A channel."""

    allowed_users: Annotated[list[Name], Hint(grants="Lets these people run it")] = Field(
        [],
        title="Allowed users",
        description="The ids of the people who may use this channel. Anyone else is only told their id.",
    )
    owners: Annotated[list[Name], Hint(grants="Lets these people approve calls")] = Field(
        [], title="Owners", description="The ids of the people who decide the calls that need the owner's approval."
    )
    allow_everyone: Annotated[bool, Hint(grants="Lets anyone who finds it run it")] = Field(
        False,
        title="Open to everyone",
        description="Anyone can talk to the agent here and use its tools, at your cost. Strangers and groups count as "
        "guests, who see only answers, and whose changes wait for your approval.",
    )
    send_files: Annotated[Literal["all", "linked"], Hint(labels=_SENT_FILES)] = Field(
        "all",
        title="Files to send",
        description="Which of the agent's files are sent with its answer. Guests always get only those that the "
        "answer links to.",
    )

    def knows(self, sender: str, handle: str) -> bool:
        """By their id, or by a user name that is listed with its @. Anyone else who is let in is a guest."""
        names = [sender, f"@{handle.lower()}"] if handle else [sender]
        return sender in self.owners or any(name in self.allowed_users for name in names)

    def admits(self, sender: str, handle: str) -> bool:
        return self.allow_everyone or self.knows(sender, handle)
