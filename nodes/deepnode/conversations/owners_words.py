"""What a channel's owners are told of a hand-over. Each text begins with its code, and fits into one message."""

from collections.abc import Iterator, Sequence

from deepnode.conversations.words import visible
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.history.objects import Run
from deepnode.runs.record import AskedBy
from deepnode.spec.endings import has_answer

GIVE_BACK = "Give back to the agent"
GIVEN_BACK = "The agent has the conversation again."

# An emoji counts twice towards a chat app's limit.
_PART_CHARACTERS = 1800
_LINE_CHARACTERS = 130
_BEGINNINGS: dict[AskedBy, str] = {
    "agent": "The agent has handed over its conversation with {who}.",
    "user": "{who} asks for a person.",
    "person": "A person has taken over the conversation with {who}.",
}


def _line(text: str, most: int = _LINE_CHARACTERS) -> str:
    """On one line, so that a user's text cannot pass for another's."""
    return clip(visible(" ".join(well_formed(text).split())), most)


def _user_of(run: Run) -> str:
    return _line(f"{run.user_name} ({run.user})" if run.user_name else run.user)


def _turns(earlier: Sequence[Run]) -> Iterator[str]:
    for run in earlier:
        if run.kind == "message":
            yield f"User: {_line(run.text) or '(an attachment)'}"
        if has_answer(run.status, run.ending):
            yield f"{_line(run.author, 40) or 'Agent'}: {_line(run.output)}"


def handover(code: str, run: Run, earlier: Sequence[Run]) -> str:
    assert run.handover
    parts = [
        f"#{code} {_BEGINNINGS[run.handover.asked_by].format(who=_user_of(run))}",
        run.text and f"Reason: {_line(run.text, 400)}",
        "\n".join(_turns(earlier)),
        f"To answer, write /reply {code} and your text. To give it back to the agent, write /back {code}.",
    ]
    return "\n\n".join(filter(None, parts))


def written_meanwhile(code: str, run: Run) -> list[str]:
    text = well_formed(run.text).strip() or "(an attachment)"
    starts = range(0, len(text), _PART_CHARACTERS)
    return [f"#{code} {_user_of(run)} wrote:\n{text[start : start + _PART_CHARACTERS]}" for start in starts]


def replied(code: str, run: Run) -> str:
    return f"#{code} {_line(run.author)} has replied: {_line(run.output) or '(an attachment)'}"


def no_such_handover(standing: Sequence[str]) -> str:
    others = f"Those that are: {', '.join(standing[:20])}." if standing else "None is just now."
    return f"Nothing was sent, as no conversation with that code is with a person. {others}"
