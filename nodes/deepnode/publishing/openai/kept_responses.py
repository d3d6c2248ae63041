"""The responses that a client may refer to later. Each is kept on its run, and so ends with that. Blocking."""

import re
import secrets
from typing import TypedDict

from deepnode.conversations.commands import STARTING_AGAIN, command_in
from deepnode.plumbing.text import clip, well_formed
from deepnode.publishing.branches import last_of
from deepnode.publishing.openai.requests import require_short_history
from deepnode.runs.record import RunRecord
from deepnode.runs.service import Runs
from deepnode.spec.errors import NotFoundError
from deepnode.spec.triggers import Message

_ID = re.compile(r"(?:resp|msg)_(?P<name>(?P<run>[0-9a-f]{16})[0-9a-f]{16})(?:_(?P<chat>(?:[0-9a-f]{2})*))?")
_NO_RUN = "0" * 16
_OBEYED = "(Done.)"


class KeptResponse(TypedDict):
    previous: str | None
    """The id of the response that it continues."""
    input: list[tuple[str, str]]
    text: str


def new_name(run_id: str) -> str:
    """What follows `resp_` or `msg_` in an id."""
    return (run_id or _NO_RUN) + secrets.token_hex(8)


def name_of_start(chat: str | None) -> str:
    """For the reply to a command that begins a chain. No run can keep that, so the name itself holds its chat."""
    return f"{new_name(_NO_RUN)}_{(chat or '').encode().hex()}"


def chat_of_start(response_id: str) -> str | None:
    """None for any other response, and empty for a chain that is in no conversation."""
    found = _ID.fullmatch(response_id)
    return None if not found or found["chat"] is None else bytes.fromhex(found["chat"]).decode(errors="replace")


class KeptResponses:
    """Those of one user of one workflow. A key's users have ids of their own, so no other key finds them."""

    def __init__(self, runs: Runs, workflow_id: str, user: str) -> None:
        self._runs = runs
        self._workflow_id = workflow_id
        self._user = user
        self._sent_by_run: dict[str, dict[str, KeptResponse] | None] = {_NO_RUN: {}}

    def keep(self, name: str, response: KeptResponse) -> None:
        run_id, new = name[: len(_NO_RUN)], {name: well_formed(response)}
        self._runs.owed_replies.note_sent_to_client(run_id, lambda sent: {"responses": sent.get("responses", {}) | new})

    def run_of(self, response_id: str) -> RunRecord:
        if not self._find(response_id) or self._is_cleared(response_id):
            raise _not_found(response_id)
        return self._runs.records.get(_run_in(response_id))

    def _is_cleared(self, response_id: str) -> bool:
        record = self._runs.records.get(_run_in(response_id))
        return record.is_cleared and not (record.is_one_off or self.starts_again(response_id))

    def starts_again(self, response_id: str) -> bool:
        """Whether it is the reply to `/new` or `/forget`, or to a command since. The last run before has those."""
        run_id, response = _run_in(response_id), self._find(response_id)
        while response:
            if command_in(Message(last_of("user", response["input"]))) in STARTING_AGAIN:
                return True
            previous = response["previous"] or ""
            response = self._find(previous) if _run_in(previous) == run_id else None
        return False

    def history_up_to(self, response_id: str) -> list[tuple[str, str]]:
        """It starts later if the first runs have been pruned."""
        turns, characters, response = [], 0, self._find(response_id)
        while response:
            turns.append([*response["input"], ("assistant", response["text"])])
            require_short_history(characters := characters + sum(len(text) for _, text in turns[-1]))
            response = self._find(response["previous"] or "")
        return [(role, text) for turn in reversed(turns) for role, text in turn]

    def text_of(self, item_id: str) -> str:
        """Empty for a reply that was broken off or cleared, since a client goes on referring to those."""
        if (run_id := _run_in(item_id)) == _NO_RUN:
            return _OBEYED  # With no reply, its command would count as refused.
        if self._of_run(run_id) is None:
            raise _not_found(item_id)
        response = self._find(item_id)
        return response["text"] if response and not self._is_cleared(item_id) else ""

    def _find(self, given_id: str) -> KeptResponse | None:
        found = _ID.fullmatch(given_id)
        return (self._of_run(found["run"]) or {}).get(found["name"]) if found else None

    def _of_run(self, run_id: str) -> dict[str, KeptResponse] | None:
        if run_id not in self._sent_by_run:
            sent = self._runs.owed_replies.sent_to_client(run_id, self._workflow_id, self._user)
            self._sent_by_run[run_id] = None if sent is None else sent.get("responses", {})
        return self._sent_by_run[run_id]


def _run_in(given_id: str) -> str:
    found = _ID.fullmatch(given_id)
    return found["run"] if found else ""


def _not_found(given_id: str) -> NotFoundError:
    return NotFoundError(
        f"There is no response '{clip(given_id, 60)}' for this key and user. It may have failed, been erased, or "
        "been made with store: false. Send the earlier messages themselves instead."
    )
