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

_ID = re.compile(r"(?:resp|msg)_(?P<name>(?P<run>[0-9a-f]{16})[0-9a-f]{16})")
_NO_RUN = "0" * 16


class KeptResponse(TypedDict):
    previous: str | None
    """The id of the response that it continues."""
    input: list[tuple[str, str]]
    text: str


def new_name(run_id: str) -> str:
    """What follows `resp_` or `msg_` in an id."""
    return (run_id or _NO_RUN) + secrets.token_hex(8)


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
        found = _ID.fullmatch(response_id)
        if not (found and self._find(response_id)):
            raise _not_found(response_id)
        record = self._runs.records.get(found["run"])
        if record.is_cleared and not (record.is_one_off or self.starts_again(response_id)):
            raise _not_found(response_id)
        return record

    def starts_again(self, response_id: str) -> bool:
        """Whether it is the reply to `/new` or `/forget`, which is kept on the last run before that."""
        response = self._find(response_id)
        return response is not None and command_in(Message(last_of("user", response["input"]))) in STARTING_AGAIN

    def history_up_to(self, response_id: str) -> list[tuple[str, str]]:
        """It starts later if the first runs have been pruned."""
        turns, characters, response = [], 0, self._find(response_id)
        while response:
            turns.append([*response["input"], ("assistant", response["text"])])
            require_short_history(characters := characters + sum(len(text) for _, text in turns[-1]))
            response = self._find(response["previous"] or "")
        return [(role, text) for turn in reversed(turns) for role, text in turn]

    def text_of(self, item_id: str) -> str:
        """Empty for a reply that was broken off."""
        found = _ID.fullmatch(item_id)
        if not found or self._of_run(found["run"]) is None:
            raise _not_found(item_id)
        response = self._find(item_id)
        return response["text"] if response else ""

    def _find(self, given_id: str) -> KeptResponse | None:
        found = _ID.fullmatch(given_id)
        return (self._of_run(found["run"]) or {}).get(found["name"]) if found else None

    def _of_run(self, run_id: str) -> dict[str, KeptResponse] | None:
        if run_id not in self._sent_by_run:
            sent = self._runs.owed_replies.sent_to_client(run_id, self._workflow_id, self._user)
            self._sent_by_run[run_id] = None if sent is None else sent.get("responses", {})
        return self._sent_by_run[run_id]


def _not_found(given_id: str) -> NotFoundError:
    return NotFoundError(
        f"There is no response '{clip(given_id, 60)}' for this key and user. It may have failed, been erased, or "
        "been made with store: false. Send the earlier messages themselves instead."
    )
