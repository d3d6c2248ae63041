"""Approvals and the agent's questions, as they are asked in a channel.

The decision itself is kept on the run, where every channel sees it.
"""

from __future__ import annotations

import asyncio
import hashlib
import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from deepnode.channels.records import Delivery
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.history.objects import Run
from deepnode.spec.channels import Address, Reply
from deepnode.spec.errors import ConfigError, InputError, NotFoundError, StorageError
from deepnode.spec.pauses import TIME_LIMIT, Approval, Decision, Question

if TYPE_CHECKING:
    from deepnode.channels.runner import ChannelRunner

OWNERS_KEY = "o"
"""How the key of a question to an owner starts. No other starts with it."""

_OUTCOMES = {"approve": "Approved", "edit": "Approved with changes", "reject": "Rejected", "answer": "Answered"}
_ENDED = "The run has ended"
_WAITS_FOR_OWNER = "This needs an approval from the owner, who has been asked. I will answer as soon as it is decided."
_OWNER_SECONDS = 1
# These could make a call look like another.
_INVISIBLE = re.compile("[\u200b\u202a-\u202e\u2066-\u2069]")


def _key(*parts: str) -> str:
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:24]


class Questions:
    def __init__(self, runner: ChannelRunner) -> None:
        self._runner = runner
        self._call = runner.call
        self._records = runner.records
        self._runs = runner.dispatcher.runs

    async def keep_in_step(self, delivery: Delivery, run: Run | None) -> None:
        """Asks the run's sender about all that waits for them, and settles what no longer does."""
        asked, to = await self._settled(delivery.run_id, run), delivery.to
        if run is None:
            return
        for question in run.questions:
            if (key := _key(run.run_id, question.id)) not in asked:
                choice = Reply(
                    to=to, kind="choice", text=_listing(question), options=tuple(question.options), question=key
                )
                await self._ask(run, question.id, delivery.sender, choice)
        for approval in run.approvals:
            if approval.approver == "user" and (key := _key(run.run_id, approval.id)) not in asked:
                await self._ask(run, approval.id, delivery.sender, _asking(approval, to, key))
        is_asked_as_owner = delivery.sender in self._runner.channel.owners and to.chat == delivery.sender
        if (held := [each for each in run.approvals if each.approver == "owner"]) and not is_asked_as_owner:
            # Once for each round of calls, and not again for each that is left of it.
            keys = [key for each in held if (key := _key(run.run_id, each.id)) not in asked]
            told = await self._runner.prepared([Reply(to=to, text=_WAITS_FOR_OWNER)] if len(keys) == len(held) else [])
            await self._call(self._records.tell, run.run_id, keys, told)
            self._runner.outbox.queues.wake(to.chat)

    async def keep_asking_owners(self) -> None:
        """Until it is cancelled. They are asked whichever way the run came in."""
        while True:
            with suppress(StorageError):
                await self._ask_owners()
            await asyncio.sleep(_OWNER_SECONDS)

    async def _ask_owners(self) -> None:
        if not (owners := self._runner.channel.owners):
            return
        found = await self._call(self._runs.history.waiting, self._runner.binding.document["id"], for_owner=True)
        runs: dict[str, Run | None] = {run.run_id: run for run in found}
        for run_id in set(await self._call(self._records.runs_with_open_questions, OWNERS_KEY)) - runs.keys():
            runs[run_id] = None
            with suppress(NotFoundError):
                runs[run_id] = await self._runs.get(run_id)
        for run_id, run in runs.items():
            asked = await self._settled(run_id, run)
            for approval in (each for each in run.approvals if each.approver == "owner") if run else ():
                for owner, to in owners.items():
                    if run and (key := OWNERS_KEY + _key(run_id, approval.id, owner)) not in asked:
                        await self._ask(
                            run, approval.id, owner, Reply(to=to, text=_origin(run)), _asking(approval, to, key)
                        )

    async def _ask(self, run: Run, approval_id: str, sender: str, *replies: Reply) -> None:
        key, prepared = replies[-1].question, await self._runner.prepared(replies)
        await self._call(self._records.ask, run.run_id, approval_id, sender, key, prepared)
        self._runner.outbox.queues.wake(replies[-1].to.chat)

    async def _settled(self, run_id: str, run: Run | None) -> set[str]:
        """Settles those that no longer wait. Returns the keys of all that were ever asked about the run."""
        asked = await self._call(self._records.questions_of, run_id)
        for question in (each for each in asked if each.outcome is None):
            if run is None or (outcome := _outcome(run, question.approval_id)):
                await self._settle(question, outcome if run else _ENDED)
        return {question.key for question in asked}

    async def decide(self, key: str, sender: str, given: str) -> str:
        question = await self._call(self._records.question, key)
        if question is None or not question.sender:
            return "This question is no longer open."
        if key.startswith(OWNERS_KEY) and not (sender == question.sender and sender in self._runner.channel.owners):
            return "Only the owner can decide this."
        if question.sender != sender:
            return "Only the person who asked can decide this."
        if question.outcome:
            return f"Too late: {question.outcome[0].lower()}{question.outcome[1:]}."
        if (decision := _decision(question, given, f"{self._runner.binding.spec.title} user {sender}")) is None:
            return "This question is no longer open."
        try:
            conversation_id = await self._runner.conversation_of(question.run_id)
            await self._runner.dispatcher.decide(question.run_id, [decision])
        except ConfigError:
            return "My workflow needs fixing, so the call still waits. Please try again later."
        except InputError as error:
            return redact(str(error))
        await self._settle(question, _in_words(decision))
        self._runner.deliveries.queues.wake(conversation_id)
        return f"{_OUTCOMES[decision.decision]}."

    async def _settle(self, question: Any, outcome: str) -> None:
        told = await self._call(self._records.settle, question, outcome)
        self._runner.outbox.queues.wake(told.to.chat)


def _decision(question: Any, given: str, by: str) -> Decision | None:
    reply, chosen = Reply(**json.loads(question.reply)), {"approval_id": question.approval_id, "by": clip(by, 300)}
    if reply.kind == "choice":
        text = {str(index): option for index, option in enumerate(reply.options)}.get(given)
        return Decision(**chosen, decision="answer", text=text) if text else None
    return Decision.model_validate({**chosen, "decision": given}) if given in ("approve", "reject") else None


def _in_words(decision: Decision) -> str:
    if decision.decision == "answer":
        return f"Answered: {clip(' '.join(decision.text.split()), 100)}"
    return "Rejected, as nobody decided in time" if decision.by == TIME_LIMIT else _OUTCOMES[decision.decision]


def _outcome(run: Run, approval_id: str) -> str:
    """Empty while it may still be decided. `run` may have been read before it was asked."""
    if decision := next((each for each in run.decisions if each.approval_id == approval_id), None):
        return _in_words(decision)
    return "" if run.status in ("running", "waiting") else _ENDED


def _listing(question: Question) -> str:
    return "\n".join([question.question, *(f"• {option}" for option in question.options)])


def _origin(run: Run) -> str:
    who = f"{' '.join(run.user_name.split())} ({run.user})" if run.user_name else run.user
    return _INVISIBLE.sub("", well_formed(f"{clip(who, 300)} wrote:\n{clip(run.text, 1000) or '(an attachment)'}"))


def _asking(approval: Approval, to: Address, key: str) -> Reply:
    """The question is on one line, and the arguments are below it."""
    who = "I" if approval.agent == approval.node else f"the subagent {clip(approval.agent, 100)}"
    arguments = well_formed(redact(json.dumps(approval.args, indent=2, ensure_ascii=False, default=str)))
    arguments = _INVISIBLE.sub(lambda found: f"\\u{ord(found[0]):04x}", arguments)
    text = f"May {' '.join(f'{who} use {clip(approval.tool, 100)}'.split())}?\n{arguments}"
    return Reply(to=to, kind="question", text=text, question=key, approval=approval)
