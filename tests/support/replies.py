"""What the loopback provider is told to reply, and what it saw."""

import re
from dataclasses import dataclass, field, replace

SIGNATURE = "c2lnbmVkLWJ5LXRoZS1wcm92aWRlcg=="
PREFACE = re.compile(r"^<message-sent (.*)/>\n\n?")


@dataclass
class Call:
    name: str
    args: dict | str
    id: str | None = None


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thinking: str = ""
    usage: tuple[int, int] | None = (100, 10)
    cached: int = 0
    more_usage: dict = field(default_factory=dict)
    refusal: str = ""
    finish: str | None = "stop"
    usage_in_every_chunk: bool = False
    ignores_streaming: bool = False
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: str | None = None
    """Ends the stream midway: "cleanly", or "abruptly" by dropping the connection."""
    hold: object = None
    """A threading.Event or Barrier that the reply waits for."""
    stall: object = None
    """A threading.Event that the stream waits for before its end."""
    recorded: dict | None = None


def call(tool, /, **args):
    return Reply(calls=[Call(tool, args)])


def calls(*replies):
    return Reply(calls=[each for reply in replies for each in reply.calls])


def task(subagent, description="do it"):
    return call("task", subagent_type=subagent, description=description)


def failure(status, message="it broke", retry_after="0"):
    return Reply(message, status=status, headers={"retry-after": retry_after} if retry_after else {})


@dataclass
class Turn:
    """One message of a request, the same in every provider's format."""

    role: str
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    answers: str | None = None


@dataclass
class Request:
    model: str
    body: dict
    size: int
    headers: dict
    stream: bool
    turns: list[Turn]
    tools: list[str]
    path: str = ""
    prompt_copy: str = ""
    """The turn of `system_prompt_fallback`. It and its reply are left out of `turns`, and are in `all_turns`.

    So are the prefaces with a message's date and sender.
    """

    def __post_init__(self):
        self.all_turns = self.turns
        first = next((index for index, turn in enumerate(self.turns) if turn.role == "user"), len(self.turns))
        match [turn.text for turn in self.turns[first : first + 2]]:
            case [copy, "Understood."] if copy.startswith("<instructions>\n") and copy.endswith("\n</instructions>"):
                self.prompt_copy, self.turns = copy, [*self.turns[:first], *self.turns[first + 2 :]]
        self.turns = [replace(turn, text=PREFACE.sub("", turn.text)) for turn in self.turns]

    @property
    def prefaces(self):
        """Of each user message, what is inside the tag."""
        texts = [turn.text for turn in self.all_turns if turn.role == "user" and turn.text != self.prompt_copy]
        return [found[1] if (found := PREFACE.match(text)) else "" for text in texts]

    @property
    def system(self):
        return "\n".join(turn.text for turn in self.turns if turn.role == "system")

    @property
    def roles(self):
        return [turn.role for turn in self.turns]

    @property
    def text(self):
        return "\n".join(turn.text for turn in self.turns)

    @property
    def is_summary(self):
        return self.turns[0].text.startswith("Summarise the conversation")

    def texts(self, role):
        return [turn.text for turn in self.turns if turn.role == role]

    @property
    def results(self):
        return self.texts("tool")
