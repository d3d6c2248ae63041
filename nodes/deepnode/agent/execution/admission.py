"""Lets one execution at a time into a conversation: it starts a new one, or resumes or supersedes an earlier one."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from deepnode.agent.build import BuiltAgent
from deepnode.agent.execution.input import ExecutionInput, adopted, exposure_of_input, read_input, store_input
from deepnode.agent.execution.journal import ASKED, QUESTIONS, Journal
from deepnode.agent.execution.late_messages import store_records
from deepnode.agent.execution.result import AgentResult, never_started
from deepnode.agent.execution.runner import ExecutionRunner
from deepnode.agent.files.areas import FileAreas, FileUser
from deepnode.agent.files.paths import CONVERSATION_FOLDERS
from deepnode.agent.files.unfinished import has_unfinished_files, take_up_unfinished
from deepnode.agent.files.workspace import Workspace
from deepnode.agent.messages.prefaces import facts_now, prefaced
from deepnode.agent.messages.replies import new_id
from deepnode.agent.middleware.from_host import own_state
from deepnode.plumbing.content import Files
from deepnode.spec.control import Control, InProcessRun, LateMessage
from deepnode.spec.endings import Stop
from deepnode.spec.errors import InputError, StorageError, setting_error
from deepnode.spec.exposure import Exposure
from deepnode.spec.identity import Speaker, node_thread_id
from deepnode.spec.pauses import Decision
from deepnode.spec.user import are_same_claims
from deepnode.storage.conversations import History
from deepnode.storage.executions import ExecutionRecord
from deepnode.storage.locks import poll_delays
from deepnode.storage.storage import Storage


@dataclass(frozen=True)
class Place:
    """Where a state belongs."""

    slot: str
    host_id: str
    user: str
    chat: str | None
    thread_id: str | None
    files_thread: str | None
    """The thread that has the conversation's files. They can last with memory off, too."""


@dataclass(frozen=True)
class Admission:
    agent: BuiltAgent
    areas: FileAreas
    storage: Storage

    async def locate(self, state: Mapping[str, Any], control: Control | None = None) -> Place:
        speaker, node_id = Speaker.of(state), self.agent.node_id
        conversation = speaker.conversation_id(self.areas.workflow_id)
        host_id = new_id() if state.get("execution_id") in (None, "") else str(state["execution_id"])
        config, thread_id = self.agent.config, None
        is_one_off = control and control.run.is_one_off
        is_task = control and control.assignment and control.assignment.subagent
        if (config.conversation_memory or config.keeps_conversation_files) and not is_one_off:
            claimed = control.run.thread_ids.get(node_id) if control else None
            thread_id = claimed or await self.storage.call(self.storage.conversations.thread_id, conversation, node_id)
        if thread_id and config.conversation_memory and not is_task:
            return Place(thread_id, host_id, speaker.user, speaker.chat, thread_id, thread_id)
        slot = f"{node_thread_id(conversation, node_id)}#{host_id}"
        return Place(slot, host_id, speaker.user, speaker.chat, None, thread_id)

    async def execute(
        self, state: Mapping[str, Any], control: Control, located: Callable[[str], None] | None = None
    ) -> AgentResult:
        """Starts an execution, or continues the one that the state's id or the decisions name.

        `located` is told the execution's id as soon as that is known.
        """
        arrived = time.time()
        if control.decisions:
            given, place = None, await self._locate_decided(state, control)
        else:
            read = partial(read_input, state, self.agent.config, self.agent.node_id, control)
            given, place = (
                await self.storage.call_slow(read) if state.get("files") else read(),
                await self.locate(state, control),
            )
        if given and self.agent.middleware:
            given = replace(given, middleware_state=own_state(self.agent.middleware, state))
        if located:
            located(place.host_id)
        for delay in poll_delays():
            if lock := await self.storage.try_lock(f"turn:{place.slot}"):
                with lock:
                    if result := await self._admit(place, given, control, arrived):
                        return result
            if stop := control.stop.given:
                return never_started(stop, place.host_id, place.thread_id)
            await asyncio.sleep(delay)
        raise AssertionError("the delays never end")

    async def stop_paused(self, state: Mapping[str, Any], control: Control) -> AgentResult | None:
        """Ends the executions that the state names, if they wait or were cut off. `control.stop` is set."""
        place, executions = await self.locate(state), self.storage.executions
        wanted = None if state.get("execution_id") in (None, "") else place.host_id
        slots = [place.slot]
        if wanted is None and place.thread_id is None:
            slots = await self.storage.call(executions.slots_starting, place.slot.removesuffix(place.host_id))
        result = None
        for slot in slots:
            if lock := await self.storage.try_lock(f"turn:{slot}"):
                with lock:
                    for record in await self.storage.call(executions.in_slot, slot, ""):
                        if wanted in (None, record.host_id):
                            result = await (await self._resumed(record, control)).run(is_new=False)
        return result

    async def forget(self, state: Mapping[str, Any]) -> None:
        if thread_id := (await self.locate(state)).files_thread:
            await self.storage.clear_thread(thread_id)

    async def read_file(self, state: Mapping[str, Any], path: str) -> bytes:
        place, storage = await self.locate(state), self.storage

        def read() -> bytes:
            try:
                user = FileUser(place.user)
                return self.areas.open(storage, Journal(storage, ""), "", user, place.files_thread, {}).read(path)
            except OSError as error:
                hint = "" if place.files_thread else " With conversation_memory off, uploads last one execution."
                raise InputError(f"Cannot read '{path}': {error.strerror}.{hint}") from None

        return await storage.call(read)

    async def _asking(self, decision: Decision) -> ExecutionRecord | None:
        kind = QUESTIONS if decision.decision == "answer" else ASKED
        return await self.storage.call(self.storage.executions.with_entry, kind.name, decision.approval_id)

    async def _locate_decided(self, state: Mapping[str, Any], control: Control) -> Place:
        approval_id = control.decisions[0].approval_id
        record = await self._asking(control.decisions[0])
        # The slot names the user, chat, workflow and node, so a decision cannot reach anyone else's call.
        place = await self.locate({**state, "execution_id": record.host_id}, control) if record else None
        if record is None or place is None or place.slot != record.slot:
            raise _not_waiting(approval_id)
        return place

    async def _admit(
        self, place: Place, given: ExecutionInput | None, control: Control, arrived: float
    ) -> AgentResult | None:
        """None means that an earlier execution still goes first."""
        executions = self.storage.executions
        if given is None:
            approval_id = control.decisions[0].approval_id
            own = await self._asking(control.decisions[0])
            if own is None:
                raise _not_waiting(approval_id)
            return await self._continue(own, control)

        if result := await self._start(place, given, control, only_if_vacant=True):
            return result
        records = await self.storage.call(executions.in_slot, place.slot, place.host_id)
        for record in records:
            if record.host_id == place.host_id and record.data["fingerprint"] == given.fingerprint:
                return await self._continue(record, control)
        for record in records:
            if record.status in ("superseded", "postponed"):
                continue
            if record.paused_at is None:
                await (await self._resumed(record, Control())).supersede(Stop.because("cut_off"))
                continue
            await (journal := Journal(self.storage, record.id)).load()
            pause = journal.pending()
            message = LateMessage(new_id(), str(given.messages[-1].text), given.attachments)
            has_same_claims = are_same_claims(given.user.claims, json.loads(record.data.get("claims", "{}")))
            match pause.effect_of_message(is_newer=arrived >= record.paused_at, has_same_claims=has_same_claims):
                case "waits":
                    return None
                case "answers":
                    return await self._answer(record, replace(message, answers=pause.questions[0].id), control)
                case "is_held" if not has_same_claims:
                    raise InputError("A call from another sign-in waits for the owner. Decide that first.")
                case "is_held":
                    return await (await self._resumed(record, control)).hold(message)
                case "supersedes":
                    await (await self._resumed(record, Control())).supersede(Stop.because("newer_message"))
        return await self._start(place, given, control, only_if_vacant=False)

    async def _answer(self, record: ExecutionRecord, message: LateMessage, control: Control) -> AgentResult:
        answer = Decision(approval_id=message.answers, decision="answer", text=message.words, by="user")
        run = control.run if isinstance(control.run, InProcessRun) else InProcessRun()
        run.taken.append(message)
        return await self._continue(record, replace(control, decisions=[answer], run=run))

    async def _continue(self, record: ExecutionRecord, control: Control) -> AgentResult:
        if record.status == "superseded":
            result = AgentResult.from_host_form(record.data["result"])
            files = await self.storage.call(self.storage.executions.unclaimed_files(record.id).all)
            return result.with_files(files) if files else result
        return await (await self._resumed(record, control)).run(is_new=False)

    async def _start(
        self, place: Place, given: ExecutionInput, control: Control, *, only_if_vacant: bool
    ) -> AgentResult | None:
        """A slot is nearly always vacant, so looking at it and preparing share one trip to the storage."""
        storage, config = self.storage, self.agent.config
        execution_id = new_id()
        journal = Journal(storage, execution_id)
        redis = None if place.thread_id else await storage.redis_saver(journal.batch, is_new=True)
        data: dict[str, Any] = {
            "node_id": self.agent.node_id,
            "fingerprint": given.fingerprint,
            "prompts": given.prompts,
            "middleware_state": given.middleware_state,
            "user": place.user,
            "user_name": given.user.name,
            "claims": json.dumps(given.user.claims),  # As text, since a number may be too long to pack.
            "is_guest": control.run.is_for_guest,
            "is_personal": control.run.is_personal,
            "workflow_id": self.areas.workflow_id,
            "chat": place.chat,
            "has_model_input": control.has_model_input,
            "thread_id": place.thread_id,
            "files_thread": place.files_thread,
            "on_redis": redis is not None,
            "subagent": control.assignment and control.assignment.subagent,
        }
        record = ExecutionRecord(execution_id, place.slot, place.host_id, "running", None, data)

        def prepare() -> tuple[Workspace, History] | None:
            if only_if_vacant and storage.executions.in_slot(place.slot, place.host_id):
                return None
            workspace, history = self._open(record, journal, control)
            if takes_up_files := has_unfinished_files(history.messages):
                take_up_unfinished(workspace)
            try:
                if assignment := control.assignment:
                    workspace.take_over(Files(assignment.files), hands_over=not assignment.subagent)
                workspace.seed(config.initial_files if config.enable_filesystem else {}, storage.database.transaction)
            except OSError as error:
                storage.executions.delete(record.id)
                message = f"a file cannot be written: {error.strerror}. Check the paths and the root folder."
                raise setting_error("initial_files", message, self.agent.node_id) from None
            data["memories"] = workspace.memories()
            exposure, window = self._exposure(given, place, history, control), self.agent.model.context_window
            records, their_exposures = store_records(control, history.messages, workspace, window)
            data["exposure"] = Exposure.joined([exposure, *their_exposures]).as_stored()
            *earlier, last = store_input(given, history.messages, workspace, window)
            facts = facts_now(given.timezone if place.thread_id else None, "" if data["subagent"] else given.user.name)
            data["messages"] = [*records, *earlier, prefaced(last, facts, history.messages)]
            has_attachments = any("attachments" in message.response_metadata for message in data["messages"])
            if has_attachments or takes_up_files or config.initial_files or control.assignment:
                storage.executions.save(record)  # Its files are found only through it.
            else:
                journal.batch.attach(partial(storage.executions.save, record))
            return workspace, history

        if (prepared := await storage.call(prepare)) is None:
            return None
        workspace, history = prepared
        saver = redis or storage.local_saver(journal.batch, is_new=True)
        runner = ExecutionRunner(self.agent, storage, record, control, journal, workspace, history, saver)
        return await runner.run(is_new=True)

    def _exposure(self, given: ExecutionInput, place: Place, history: History, control: Control) -> Exposure:
        """Blocking. With memory off, the attachments and long results of earlier messages come with no record."""
        agent = self.agent
        found = exposure_of_input(
            given, history.messages, agent.config, control, reads_outside=agent.reads_outside_text
        )
        if place.files_thread and not place.thread_id and not control.assignment:
            files = self.storage.conversations.files(place.files_thread)
            if any(any(files.walk(folder)) for folder in CONVERSATION_FOLDERS):
                return Exposure.joined([Exposure.to("an earlier attachment or result").as_earlier(), found])
        return found

    async def _resumed(self, record: ExecutionRecord, control: Control) -> ExecutionRunner:
        storage = self.storage
        journal = Journal(storage, record.id)
        local = storage.local_saver(journal.batch, is_new=False)
        saver = await storage.redis_saver(journal.batch, is_new=False) if record.data["on_redis"] else local
        if saver is None and not control.stop.reason:
            raise StorageError(
                "This execution's checkpoint is in Redis, which cannot be used now. "
                "Set DEEPNODE_REDIS_URL as it was when the execution began, and try again."
            )
        await journal.load()
        workspace, history = await storage.call(self._open, record, journal, control)
        return ExecutionRunner(self.agent, storage, record, control, journal, workspace, history, saver or local)

    def _open(self, record: ExecutionRecord, journal: Journal, control: Control) -> tuple[Workspace, History]:
        thread_id = record.data["thread_id"]
        history = adopted(self.storage.conversations.load(thread_id)) if thread_id else History()
        data, files_thread = record.data, record.data["files_thread"]
        # One that an earlier version began goes on with the files that it had.
        user = FileUser(
            data["user"], data.get("is_guest", False), data.get("is_personal", True), control.run.stored_files
        )
        return self.areas.open(self.storage, journal, record.id, user, files_thread, self.agent.knowledge), history


def _not_waiting(approval_id: str) -> InputError:
    return InputError(
        f"No call waits under the approval id '{approval_id}' for this user and node. "
        "Its execution has ended, or the id is wrong."
    )
