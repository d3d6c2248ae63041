"""Makes a case from a real conversation. Blocking."""

import base64
import re
from collections.abc import Mapping
from typing import Any

from deepnode.agent.tools.names import ALL_BUILT_IN, HAND_OVER
from deepnode.cases.format import ERROR, MOST_TURNS, Case
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip
from deepnode.runs.history.objects import Run
from deepnode.runs.history.transcript import Transcripts
from deepnode.runs.record import ACTIVE, RunRecord
from deepnode.runs.store import RunStore
from deepnode.spec import limits
from deepnode.spec.config import parse_config
from deepnode.spec.errors import ConflictError
from deepnode.spec.registry import node_types

# Their tools need nothing from outside, so a test tries them too: a mended document then mends its case.
_SELF_CONTAINED = ("knowledge", "calculator", "reminders")
_ATTACHMENT_BYTES = 2 * limits.MEGABYTE
_NAME_CHARACTERS = 60


def case_from(store: RunStore, run_id: str) -> Case:
    return _Recording(store, run_id).case()


class _Recording:
    def __init__(self, store: RunStore, run_id: str) -> None:
        self._store = store
        self._transcripts = Transcripts(store)
        self._chosen = store.records.get(run_id)
        self._messages = self._transcripts.up_to(run_id, MOST_TURNS)
        self._room = _ATTACHMENT_BYTES
        self._notes: list[str] = []

    def case(self) -> Case:
        last = self._messages[-1]
        ending = self._run_of(last)
        if ending.status in ACTIVE:
            raise ConflictError("This run is still under way. Save it once it has ended, or waits.")
        is_bad = "down" in (self._chosen.rating, ending.rating)
        if comment := self._chosen.rating_comment or ending.rating_comment:
            self._notes.append(f"Rated {'down' if is_bad else 'up'}: {redact(comment)}")
        if len(self._messages) == MOST_TURNS:
            self._notes.append(f"It has only the last {MOST_TURNS} messages.")
        turns = [self._turn(record, is_last=record is last) for record in self._messages]
        turns[-1]["expect"] = {} if is_bad else _as_it_went(self._store.history.of(ending))
        case = {
            "name": clip(" ".join(redact(ending.text).split()), _NAME_CHARACTERS) or "An attachment",
            "note": "\n".join(self._notes),
            "user": last.user_id,
            "user_name": last.sender_name,
            "claims": last.claims,
            "guest": last.is_guest,
            "personal": last.is_personal,
            "stubs": self._stubs(),
            "turns": turns,
            "made_from": {"user": last.user_id, "run": ending.id},
        }
        return parse_config(Case, case)

    def _run_of(self, message: RunRecord) -> RunRecord:
        return self._store.records.get(message.joined_to) if message.joined_to else message

    def _turn(self, record: RunRecord, *, is_last: bool) -> dict[str, Any]:
        decided = [each for each in self._run_of(record).decisions if each.decision != "answer"]
        # A call that was left waiting would hold up the turns after it.
        unapproved = "wait" if is_last and not decided else "reject"
        attachments, left_out = self._attachments(record)
        return {
            "message": redact(record.text).strip() or ("" if attachments else ", ".join(left_out)),
            "attachments": attachments,
            "decision": "approve" if any(each.lets_it_run for each in decided) else unapproved,
            "trigger": self._trigger_of(record),
            "payload": record.payload,
            "outside_text": ", ".join(record.exposure.get("outside", ())),
            "history": [{"role": role, "text": redact(text)} for role, text in record.history],
        }

    def _trigger_of(self, record: RunRecord) -> str:
        """Empty for the chat."""
        nodes = self._store.records.load(record.id).document["nodes"]
        entered = (node for node in nodes if record.trigger in (node["type"], f"#{node['id']}"))
        return next((node["id"] for node in entered if node["type"] != "trigger_chat"), "")

    def _attachments(self, record: RunRecord) -> tuple[list[dict[str, str]], list[str]]:
        """Those that fit, and the names of the others."""
        embedded, left_out = [], []
        for name, content in self._store.records.attachments(record.id).data.items():
            if content.size > self._room:
                left_out.append(name)
                self._notes.append(f"{name} is left out, as a case holds {_ATTACHMENT_BYTES // limits.MEGABYTE} MB.")
            else:
                self._room -= content.size
                embedded.append({"name": name, "base64": base64.b64encode(content.read()).decode()})
        return embedded, left_out

    def _stubs(self) -> dict[str, Any]:
        unstubbed = set(ALL_BUILT_IN)
        for spec in (node_types()[name] for name in _SELF_CONTAINED):
            unstubbed.update((spec.tool_names and spec.tool_names(spec.config())) or ())
        stubs: dict[str, list[Any]] = {}
        for result in (each for record in self._messages for each in self._transcripts.tool_results(record)):
            # A second node's tool has a number after its name.
            if re.sub(r"_\d+$", "", result.tool) not in unstubbed:
                stubs.setdefault(result.tool, []).append({ERROR: result.text} if result.is_error else result.text)
        return {tool: results if len(results) > 1 else results[0] for tool, results in stubs.items()}


def _as_it_went(run: Run) -> dict[str, Any]:
    """Words differ from run to run, so only what was done is expected."""
    made = [(call.tool, call.args) for call in run.actions] + [(call.tool, call.args) for call in run.approvals]
    calls = [{"tool": tool, "args": _firm(args)} for tool, args in made]
    # A person can also take a conversation unasked.
    has_asked = any(message.name == HAND_OVER for node in run.nodes.values() for message in node.messages)
    if run.ending == "handed_over" and has_asked:
        return {"status": "handed_over", "calls": calls}
    return {"status": "waiting" if run.approvals or run.questions else "completed", "calls": calls}


def _firm(args: Mapping[str, Any]) -> dict[str, Any]:
    """Numbers, switches and single words, such as ids."""
    return {
        name: value
        for name, value in args.items()
        if isinstance(value, int | float) or (isinstance(value, str) and re.fullmatch(r"\S{1,100}", value))
    }
