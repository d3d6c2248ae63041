"""Sending, deciding, stopping and clearing, with the rules on who may. A refusal changes nothing."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from deepnode.conversations.handovers import request_for_person
from deepnode.conversations.lasting_choices import remember_choices
from deepnode.conversations.views import View, may_decide, view_of
from deepnode.languages.notices import Notice
from deepnode.plumbing.content import Content, Files
from deepnode.plumbing.text import well_formed
from deepnode.runs.decisions import too_late
from deepnode.runs.intake import NewRun
from deepnode.runs.record import RunRecord
from deepnode.runs.rewinding import rewind_to_start
from deepnode.runs.service import Runs
from deepnode.spec.audience import Audience, Reader
from deepnode.spec.endings import Cause
from deepnode.spec.errors import ConflictError, ForbiddenError, NotFoundError, PausedError, StorageError
from deepnode.spec.identity import CLIENT, DEFAULT_USER, MADE_UP, Speaker, workflow_of
from deepnode.spec.pauses import OWNERS_CHOICES, Decision
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Usage
from deepnode.spec.user import are_same_claims
from deepnode.storage.access_keys import AccessKeys, is_keys_user
from deepnode.workflow.drafts import Drafts
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.public import VISITOR

# Long enough for a frozen worker to lose its locks.
_CLEAR_SECONDS = 14
_PAGE = 100
_GIVE_IT_BACK = "A hand-over cannot be stopped. Give the conversation back to the agent instead."
_NOT_FOR_CUSTOMERS = (
    f"A draft runs only in conversations that no customer shares. Leave out 'user', or begin it with '{MADE_UP}'."
)

FindOnChannel = Callable[[str, Speaker], Awaitable[Reader | None]]
"""From a workflow's id and a speaker, to who reads that conversation on one of its channels, if anyone does."""


def _is_one_person(speaker: Speaker, reader: Reader | None) -> bool:
    """A chat program with the server's token passes on the words of whoever uses it."""
    return reader.is_one_person if reader else speaker.user != CLIENT + DEFAULT_USER


class Conversations:
    def __init__(self, runs: Runs, find_on_channel: FindOnChannel | None = None) -> None:
        self.runs = runs
        self._storage = runs.storage
        self._call = runs.storage.call
        self._library = WorkflowLibrary(runs.storage.database)
        self._find_on_channel = find_on_channel

    # Reading

    async def view(self, run_id: str, audience: Audience) -> View:
        return view_of(await self.runs.get(run_id), audience)

    async def file(self, run_id: str, node_id: str, path: str, audience: Audience) -> Content:
        """One that a node wrote or, without a node, an attachment. A guest gets their own, and those in their view."""
        if audience == "guest":
            run = await self.runs.get(run_id)
            shared = (file.node for file in view_of(run, audience).files if file.path == path)
            if not (node_id := next(shared, "")) and run.kind not in ("message", "reply"):
                raise NotFoundError(Notice("no_such_file"))
        if node_id:
            content = await self._call(self.runs.records.files(run_id, node_id).find, path)
        else:
            content = (await self._call(self.runs.records.attachments, run_id)).data.get(path)
        if content is None:
            raise NotFoundError(Notice("no_such_file"))
        return content

    async def usage(self, conversation_id: str) -> list[Usage]:
        """Of each run since the conversation was last cleared, with its tasks, the latest first."""
        usages: list[Usage] = []
        before = None
        while page := await self._call(self.runs.history.turns, conversation_id, _PAGE, before):
            usages += [Usage.sum(each.usage for each in (run, *run.tasks)) for run in reversed(page)]
            before = page[0].run_id
        return usages

    async def reader_of(self, workflow_id: str, speaker: Speaker) -> Reader | None:
        """Who will read what is written in this conversation. None if only the owner's own screens show it."""
        if speaker.user.startswith(VISITOR):
            return Reader("guest")
        if is_keys_user(speaker.user):
            key = await self._call(AccessKeys(self._storage.database).of_user, speaker.user)
            if key is None:
                return None
            return Reader(key.audience, is_one_person=key.is_personal or speaker.user != key.user_prefix + DEFAULT_USER)
        return await self._find_on_channel(workflow_id, speaker) if self._find_on_channel else None

    # Sending

    async def send(self, new: NewRun) -> str:
        """Returns the run's id. The run is for whoever reads its conversation, no matter who sends the message."""
        message = new.message
        reader = await self.reader_of(new.workflow.id, message.speaker)
        # What a draft says is remembered in its conversation, and its tasks report there.
        if new.asks_for_draft and (reader or not message.speaker.is_owners_own):
            raise ForbiddenError(_NOT_FOR_CUSTOMERS)
        if new.workflow.document.get("paused") and not new.asks_for_draft:
            raise PausedError
        # Otherwise one delivery's call that waits would hold up all later ones. A visitor has only one conversation.
        if (
            message.origin == "webhook"
            and message.speaker.chat is None
            and not message.speaker.user.startswith(VISITOR)
        ):
            message = replace(message, speaker=message.speaker.for_one_delivery())
        is_unseen = message.origin == "webhook" or (message.origin != "message" and reader is None)
        addressed = replace(
            message,
            is_guest=message.is_guest or (reader is not None and reader.audience == "guest"),
            is_personal=message.is_personal and _is_one_person(message.speaker, reader),
            owner_decides=message.owner_decides or is_unseen,
        )

        def alongside(run_id: str) -> None:
            self._library.require_undeleted(new.workflow.id)  # It may have been deleted since it was read.
            if new.alongside:
                new.alongside(run_id)

        return await self.runs.submit(
            replace(new, message=addressed, asks_for_person=request_for_person(new), alongside=alongside)
        )

    async def send_once(self, new: NewRun) -> str:
        """For a sender's own idempotency key, which must not be used for two messages."""
        run_id = await self.send(new)
        await self.repeated(new.workflow.id, new.key, new.message)
        return run_id

    async def repeated(self, workflow_id: str, key: str | None, message: Message) -> str | None:
        """The id of the run that has this key, if one has. Raises if that was for another message."""
        if not key or (earlier := await self._call(self.runs.records.with_key, workflow_id, key)) is None:
            return None
        if not await self._storage.call_slow(self._is_same_message, earlier, message):
            raise ConflictError(Notice("key_used"))
        return earlier.id

    def _is_same_message(self, earlier: RunRecord, message: Message) -> bool:
        stored, sent = self.runs.records.attachments(earlier.id).data, Files(message.files).data
        return (
            earlier.text == well_formed(message.text)
            and earlier.payload == well_formed(dict(message.payload))
            and earlier.user_id == message.speaker.user
            and are_same_claims(earlier.claims, message.claims)
            # A one-off message has a chat that was made up for it.
            and (earlier.chat_id == message.speaker.chat or (earlier.is_one_off and message.is_one_off))
            and all(content.equals(stored.get(name)) for name, content in sent.items())
            # The attachments of a client's earlier messages are stored along with its own.
            and (len(sent) == len(stored) or bool(earlier.history))
        )

    # Deciding

    async def decide(self, run_id: str, decisions: Sequence[Decision], audience: Audience) -> None:
        ids = {decision.approval_id for decision in decisions}
        waiting = () if audience == "owner" else (await self.runs.get(run_id)).approvals
        if any(call.id in ids and not may_decide(call, audience) for call in waiting):
            raise ForbiddenError(Notice("only_the_owner"))
        lasting = [decision for decision in decisions if decision.remember in OWNERS_CHOICES]
        if lasting and audience != "owner":
            raise ForbiddenError(Notice("only_the_owner"))
        run = await self.runs.get(run_id) if lasting else None
        await self.runs.decide(run_id, decisions)
        if run:
            await self._storage.call(remember_choices, Drafts(self._storage.database), run, lasting)

    async def why_too_late(self, run_id: str, request_id: str = "") -> ConflictError:
        """Without `request_id`, it is about whatever the run asked last."""
        record = await self.runs.record(run_id)
        last_id = record.decisions[-1].approval_id if record.decisions and not record.stop_request else ""
        return too_late(record, request_id or last_id)

    # Stopping and clearing

    async def stop(self, run_id: str, audience: Audience) -> None:
        """Returns once it has stopped. A run that has ended stays as it is."""
        await self._stop(run_id, lambda: [self.runs.records.get(run_id, locked=True)], audience, clears=False)

    async def abandon(self, run_id: str) -> None:
        """For a client that has hung up. What waits goes on waiting, and an approved call is seen through."""

        def request() -> RunRecord | None:
            with self._storage.database.transaction():
                record = self.runs.records.get(run_id, locked=True)
                goes_on = record.has_ended or record.waits_for or record.is_held or record.kind == "task"
                if goes_on or self.runs.decisions.has_approved_call_ahead(record):
                    return None
                self.runs.lifecycle.request_stop(run_id, "asked")
                return record

        if record := await self.runs.change(run_id, request):
            await self.runs.carry_out_stop(record, "asked")

    async def stop_all(self, conversation_id: str, audience: Audience, *, clears: bool = False) -> list[RunRecord]:
        """Stops its runs and tasks, and returns them as they were. Hand-overs and those set aside need `clears`."""
        stopped: dict[str, RunRecord] = {}

        def left() -> list[RunRecord]:
            unfinished = (each for each in self.runs.records.unfinished_in(conversation_id) if each.id not in stopped)
            return [each for each in unfinished if clears or not (each.is_set_aside or each.kind == "handover")]

        # Again, since a task may have ended, and queued its report, just before.
        while found := await self._stop(conversation_id, left, audience, clears=clears):
            stopped |= {record.id: record for record in found}
        return list(stopped.values())

    async def clear(self, conversation_id: str, audience: Audience, *, keeps_recall: bool = False) -> list[RunRecord]:
        """Stops its runs and tasks, which it returns, and has the agents forget it. Its reminders stay."""
        try:
            async with asyncio.timeout(_CLEAR_SECONDS):
                stopped = await self.stop_all(conversation_id, audience, clears=True)
                await self.runs.forget(conversation_id, keeps_recall=keeps_recall)
        except TimeoutError:
            raise StorageError("The conversation is not cleared, as a run in it has yet to stop. Try again.") from None
        return stopped

    async def is_personal(self, conversation_id: str) -> bool:
        speaker = Speaker.in_conversation(conversation_id)
        return _is_one_person(speaker, await self.reader_of(workflow_of(conversation_id), speaker))

    async def forget_earlier(self, conversation_id: str) -> None:
        """Erases all that can be recalled of its user."""
        user = Speaker.in_conversation(conversation_id).user
        await self._call(self._storage.conversations.recall.forget_user, workflow_of(conversation_id), user)

    async def rewind(self, conversation_id: str, audience: Audience) -> None:
        """Takes back its messages, for a client that brings other ones. Its files, tasks and reminders stay."""

        def unanswered() -> list[RunRecord]:
            return [
                each
                for each in self.runs.records.unfinished_in(conversation_id)
                if each.kind in ("message", "handover")
            ]

        now = time.time()
        await self._stop(conversation_id, unanswered, audience, clears=True)
        await rewind_to_start(self._storage, conversation_id)
        await self._call(self.runs.lifecycle.clear, conversation_id, now, only="message")

    async def _stop(
        self, subject: str, find_locked: Callable[[], Sequence[RunRecord]], audience: Audience, *, clears: bool
    ) -> list[RunRecord]:
        """The rules are checked under the runs' locks, so that no decision can come in between."""

        def request() -> list[tuple[RunRecord, Cause]]:
            with self._storage.database.transaction():
                unfinished = (record for record in find_locked() if not record.has_ended)
                requests = [(record, self._cause_of_stop(record, audience, clears=clears)) for record in unfinished]
                for record, cause in requests:
                    self.runs.lifecycle.request_stop(record.id, cause)
                return requests

        requests = await self.runs.change(subject, request)
        for record, cause in reversed(requests):
            await self.runs.carry_out_stop(record, cause)
        return [record for record, _ in requests]

    def _cause_of_stop(self, record: RunRecord, audience: Audience, *, clears: bool) -> Cause:
        """Raises if they may not stop it."""
        if record.stop_request:
            return record.stop_request
        if record.kind == "handover" and not (clears and audience == "owner"):
            raise ConflictError(_GIVE_IT_BACK if audience == "owner" else Notice("with_a_person"))
        pause = self.runs.decisions.open_in(record)
        if audience == "guest" and self.runs.decisions.has_approved_call_ahead(record):
            raise ConflictError(Notice("approved_already"))
        if audience == "guest" and clears and pause.approvals:
            raise ConflictError(Notice("call_waits"))
        if audience != "owner" and pause.awaits_owner:
            return "withdrawn"
        if pause.awaits_owner and not clears:
            return "by_owner"
        return "cleared" if clears else "asked"
