"""Approvals and the agent's questions, as they are asked in a channel.

The decision itself is kept on the run, where every channel sees it.
"""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from deepnode.channels.handovers import OwnersHandovers
from deepnode.channels.records import Delivery, question_key
from deepnode.channels.station import Station
from deepnode.conversations import owners_words, words
from deepnode.conversations.views import CallToDecide, view_of
from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice, joined
from deepnode.plumbing.text import clip
from deepnode.runs import topics
from deepnode.runs.history.objects import Run
from deepnode.spec.audience import Audience
from deepnode.spec.channels import Address, Reply
from deepnode.spec.errors import InputError, NotFoundError, StorageError
from deepnode.spec.pauses import OWNERS_CHOICES, Decision, Question

_OWNERS_KEY = "o"
"""How the key of a question to an owner starts. No other starts with it."""
# However busy the server is, the owners' calls are looked for no more often.
_OWNER_SECONDS = 0.5


class Questions:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._call = station.call
        self._records = station.records
        self._runs = station.runs
        self._put_to_owners: dict[str, int] = {}
        """By run: the revision whose calls the owners have been asked about."""

    async def ask_what_waits(self, delivery: Delivery, run: Run, audience: Audience) -> None:
        """Asks the run's sender about all that waits for them, and settles what no longer does."""
        asked, to = await self.settle_closed(run.run_id, run), delivery.to
        view = view_of(run, audience, to.language)
        for question in view.questions:
            if (key := question_key(run.run_id, question.id)) not in asked:
                await self._ask(run, question.id, delivery.sender, [_choice(question, to, key)])
        for call in view.approvals:  # An owner gets the others as all owners do.
            if call.approver == "user" and (key := question_key(run.run_id, call.id)) not in asked:
                await self._ask(run, call.id, delivery.sender, [_approval(call, to, key)])
        if view.waits_for_owner and audience != "owner":
            # Once for each round of calls, and not again for each that is left of it.
            held = [question_key(run.run_id, call.id) for call in run.approvals if call.approver == "owner"]
            keys = [key for key in held if key not in asked]
            text = joined(Notice("owner_is_asked"), Notice("answer_follows")).say(to.language)
            told = [Reply(to=to, text=text)] if keys == held else []
            await self._call(self._records.tell, run.run_id, keys, await self._station.prepared(told))
            self._station.replies.wake(to.chat)

    async def keep_asking_owners(self) -> None:
        """Until it is cancelled. They are asked whichever way the run came in."""
        with self._runs.storage.database.changes.watch(topics.ANY_STATE) as watch:
            while True:
                try:
                    await self._ask_owners()
                except StorageError:
                    watch.retry_soon()
                await asyncio.sleep(_OWNER_SECONDS)
                await watch.changed()

    async def _ask_owners(self) -> None:
        if not self._station.channel.owners:
            return
        waiting = await self._call(self._runs.waiting.revisions_for_owner, self._station.workflow_id)
        with_questions = set(await self._call(self._records.runs_with_open_questions, _OWNERS_KEY))
        for run_id in with_questions - waiting.keys():
            await self.settle_closed(run_id, await self._find(run_id))
        for run_id, revision in waiting.items():
            if self._put_to_owners.get(run_id) != revision and (run := await self._find(run_id)):
                await self._ask_owners_about(run)
        self._put_to_owners = waiting

    async def _find(self, run_id: str) -> Run | None:
        try:
            return await self._runs.get(run_id)
        except NotFoundError:
            return None

    async def _ask_owners_about(self, run: Run) -> None:
        asked = await self.settle_closed(run.run_id, run)
        if run.kind == "handover" and not run.ending:
            await OwnersHandovers(self._station).tell(run, _OWNERS_KEY, asked)
        for call in (call for call in view_of(run, "owner").approvals if call.approver == "owner"):
            for owner, to in self._station.channel.owners.items():
                if (key := _OWNERS_KEY + question_key(run.run_id, call.id, owner)) not in asked:
                    background = Reply(to=to, text=words.who_wrote(run.user, run.user_name, run.text))
                    await self._ask(run, call.id, owner, [background, _approval(call, to, key)])

    async def _ask(self, run: Run, request_id: str, sender: str, replies: Sequence[Reply]) -> None:
        key, prepared = replies[-1].question, await self._station.prepared(replies)
        await self._call(self._records.ask, run.run_id, request_id, sender, key, prepared)
        self._station.replies.wake(replies[-1].to.chat)

    async def settle_closed(self, run_id: str, run: Run | None) -> set[str]:
        """Settles those that no longer wait. Returns the keys of all that were ever asked about the run."""
        asked = await self._call(self._records.questions_of, run_id)
        for question in (each for each in asked if each.outcome is None):
            if outcome := _outcome(run, question.approval_id):
                await self._settle(question, outcome)
        return {question.key for question in asked}

    async def decide(self, key: str, sender: str, given: str, language: Language) -> str:
        station, question = self._station, await self._call(self._records.question, key)
        if question is None or not question.sender:
            return Notice("no_longer_open").say(language)
        is_owners = key.startswith(_OWNERS_KEY)
        if is_owners and not (sender == question.sender and sender in station.channel.owners):
            return Notice("only_the_owner").say(language)
        if question.sender != sender:
            return Notice("only_who_asked").say(language)
        audience: Audience | None = "guest"
        by = f"{station.runner.binding.spec.title} user {sender}"
        try:
            record = await self._runs.record(question.run_id)
            known = None if is_owners else await station.recipient(record.speaker)
            audience = "owner" if is_owners else station.runner.audience_of(known[1]) if known else "guest"
            if audience is None:
                return Notice("not_allowed").say(language)
            language = language if audience == "guest" else ENGLISH
            if record.kind == "handover":
                if not record.has_ended:  # A later hand-over has a button of its own.
                    await self._runs.give_back(record.conversation_id, by)
                return str(Notice("handover_has_ended")) if record.has_ended else owners_words.GIVEN_BACK
            if question.outcome:
                return (await station.conversations.why_too_late(record.id, question.approval_id)).say(language)
            if (decision := _decision(question, given, by)) is None:
                return Notice("no_longer_open").say(language)
            await station.conversations.decide(record.id, [decision], audience)
        except NotFoundError:
            return Notice("no_longer_open").say(language)
        except InputError as error:
            return words.refusal(error, audience or "guest", language)
        await self._settle(question, words.outcome(decision))
        station.deliveries.wake(record.conversation_id)
        return words.verdict(decision).say(language)

    async def _settle(self, question: Any, outcome: Notice) -> None:
        told = await self._call(self._records.settle, question, outcome)
        self._station.replies.wake(told.to.chat)


def _decision(question: Any, given: str, by: str) -> Decision | None:
    reply, chosen = Reply(**json.loads(question.reply)), {"approval_id": question.approval_id, "by": clip(by, 300)}
    if reply.kind == "choice":
        text = {str(index): option for index, option in enumerate(reply.options)}.get(given)
        return Decision(**chosen, decision="answer", text=text) if text else None
    if given in reply.options:
        return Decision.model_validate({**chosen, "decision": "approve", "remember": given})
    return Decision.model_validate({**chosen, "decision": given}) if given in ("approve", "reject") else None


def _outcome(run: Run | None, request_id: str) -> Notice | None:
    """None while it may still be decided. `run` may have been read before it was asked."""
    if run is None:
        return Notice("run_has_ended")
    if run.kind == "handover":
        return Notice("handover_has_ended") if run.ending else None
    if decision := next((each for each in run.decisions if each.approval_id == request_id), None):
        return words.outcome(decision)
    if run.cause == "withdrawn":
        return Notice("withdrawn_by_user")
    return Notice("run_has_ended") if run.ending else None


def _choice(question: Question, to: Address, key: str) -> Reply:
    parts, options = tuple(words.question(question)), tuple(question.options)
    return Reply(to=to, kind="choice", text=words.plain(parts), parts=parts, options=options, question=key)


def _approval(call: CallToDecide, to: Address, key: str) -> Reply:
    parts, options = tuple(call.parts), tuple(choice for choice in call.choices if choice not in OWNERS_CHOICES)
    text = words.plain(parts)
    return Reply(to=to, kind="question", text=text, parts=parts, options=options, question=key, approval=call)
