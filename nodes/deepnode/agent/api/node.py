"""The built node, as a host calls it."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Generator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from deepnode.agent.api.blocking import run_blocking
from deepnode.agent.build import BuiltAgent, as_tools, build_agent
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.admission import Admission
from deepnode.agent.execution.callbacks import outside_host_graph
from deepnode.agent.execution.input import read_input
from deepnode.agent.files.areas import FileAreas
from deepnode.agent.messages.replies import new_id
from deepnode.credentials.store import Credentials
from deepnode.providers.model import adopt_model
from deepnode.providers.settings import ModelSettings
from deepnode.spec.config import parse_config
from deepnode.spec.control import Control, InProcessRun, LateMessage
from deepnode.spec.errors import ConfigError, InputError, Problem
from deepnode.spec.events import Event, Result
from deepnode.spec.identity import Speaker
from deepnode.spec.pauses import Decisions, parse_decisions
from deepnode.spec.storage_handle import StorageHandle
from deepnode.spec.usage import Usage
from deepnode.spec.user import User, are_same_claims
from deepnode.storage.storage import Storage, shared_storage, storage_behind

State = Mapping[str, Any]

_UNCLAIMED_RESULTS = 32


@dataclass(eq=False)
class _Caller:
    speaker: Speaker
    claims: Mapping[str, Any]
    execution_id: object
    control: Control
    messages: InProcessRun
    ended: "Future[dict[str, Any] | None]" = field(default_factory=Future)
    result: dict[str, Any] | None = None

    def is_named_by(self, state: State) -> bool:
        wanted = state.get("execution_id")
        return self.speaker == Speaker.of(state) and (wanted in (None, "") or str(wanted) == str(self.execution_id))


class DeepAgentNode:
    """Made by `build_deep_agent`. Reusable, and safe to call from many threads and tasks at once."""

    def __init__(self, agent: BuiltAgent, areas: FileAreas, storage: Storage | None) -> None:
        self._agent = agent
        self._areas = areas
        self._storage = storage
        self._running: set[_Caller] = set()
        self._gone: deque[_Caller] = deque(maxlen=_UNCLAIMED_RESULTS)

    def __call__(self, state: State, config: RunnableConfig | None = None) -> dict[str, Any]:
        """Runs one turn, to its end or to a pause. `config` can have `callbacks`, `tags`, `metadata` and `run_name`."""
        return run_blocking(self.ainvoke(state, config))

    invoke = __call__

    async def ainvoke(self, state: State, config: RunnableConfig | None = None) -> dict[str, Any]:
        return await self._execute(state, Control(), config)

    def resume(self, state: State, decisions: Decisions, config: RunnableConfig | None = None) -> dict[str, Any]:
        """Continues a waiting execution, in any process. Calls that are left undecided go on waiting."""
        return run_blocking(self.aresume(state, decisions, config))

    async def aresume(self, state: State, decisions: Decisions, config: RunnableConfig | None = None) -> dict[str, Any]:
        if not (parsed := parse_decisions(decisions)):
            raise InputError("No decision was given. Pass one for each of the result's `_approvals` and `_questions`.")
        return await self._execute(state, Control(decisions=parsed), config)

    def stream(
        self, state: State, decisions: Decisions = (), config: RunnableConfig | None = None
    ) -> Generator[Event | Result, None, None]:
        """Yields progress, and then the result. With decisions, it resumes. Leaving early stops the turn."""
        events: SimpleQueue[Event | None] = SimpleQueue()
        control = Control(listener=events.put, decisions=parse_decisions(decisions))
        with ThreadPoolExecutor(1, thread_name_prefix="deepnode-stream") as caller:
            turn = caller.submit(copy_context().run, run_blocking, self._execute(state, control, config))
            turn.add_done_callback(lambda _: events.put(None))
            try:
                yield from iter(events.get, None)
                yield Result(node=self._agent.node_id, result=turn.result())
            finally:
                control.stop.set()

    async def astream(
        self, state: State, decisions: Decisions = (), config: RunnableConfig | None = None
    ) -> AsyncIterator[Event | Result]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        control = Control(listener=events.put_nowait, decisions=parse_decisions(decisions))
        turn = asyncio.create_task(self._execute(state, control, config))
        turn.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            yield Result(node=self._agent.node_id, result=turn.result())
        finally:
            turn.cancel()
            await asyncio.wait([turn])

    def stop(self, state: State) -> dict[str, Any] | None:
        """Stops the execution with this state's `execution_id`, or without one, this conversation's.

        A running one returns its result to its own caller. A waiting one is ended here, and its
        result is returned, as is that of one whose caller was cancelled.
        """
        return run_blocking(self.astop(state))

    async def astop(self, state: State) -> dict[str, Any] | None:
        for caller in self._running.copy():
            if caller.is_named_by(state):
                caller.control.stop.set()
        control = Control()
        control.stop.set()
        ended = await asyncio.create_task(outside_host_graph(self._admission().stop_paused(state, control)))
        gone = [caller for caller in self._gone.copy() if caller.is_named_by(state)]
        for caller in gone:
            self._gone.remove(caller)
        return ended.for_host() if ended else gone[-1].result if gone else None

    def forget(self, state: State) -> None:
        """Clears the remembered conversation of this state's user and chat, with its attachments."""
        run_blocking(self._admission().forget(state))

    def read_file(self, state: State, path: str) -> bytes:
        """A file that outlives its execution, as this state's user sees it: uploaded, or in any backend but `state`."""
        return run_blocking(self._admission().read_file(state, path))

    def _admission(self) -> Admission:
        return Admission(self._agent, self._areas, self._storage or shared_storage())

    async def _execute(self, state: State, control: Control, config: RunnableConfig | None = None) -> dict[str, Any]:
        if not isinstance(state, Mapping):
            raise InputError('The state should be a dict, such as {"messages": ["hi"]}.')
        if self._agent.config.while_busy == "steer" and not control.decisions and (shared := await self._steer(state)):
            return shared
        control = replace(control, run=(messages := InProcessRun()))
        caller = _Caller(Speaker.of(state), User.of(state).claims, state.get("execution_id"), control, messages)
        caller.ended.set_running_or_notify_cancel()
        located = partial(setattr, caller, "execution_id")
        turn = asyncio.create_task(outside_host_graph(self._admission().execute(state, control, located), config))
        self._running.add(caller)
        try:
            caller.result = (await asyncio.shield(turn)).for_host()
            return caller.result
        except asyncio.CancelledError:
            # Hosts stop work by cancelling it. The turn is still closed and remembered, and `stop` has its result.
            control.stop.set()
            await asyncio.wait([turn])
            if not turn.cancelled() and not turn.exception():
                caller.result = turn.result().for_host()
                self._gone.append(caller)
            raise
        finally:
            self._running.remove(caller)
            caller.ended.set_result(caller.result)

    async def _steer(self, state: State) -> dict[str, Any] | None:
        """Hands the message to this conversation's running turn. None if there is none, or it came too late."""
        speaker = Speaker.of(state)
        busy = next((caller for caller in self._running.copy() if caller.speaker == speaker), None)
        if busy is None or not are_same_claims(busy.claims, User.of(state).claims):
            return None
        given = read_input(state, self._agent.config, self._agent.node_id, Control())
        busy.messages.waiting.append(message := LateMessage(new_id(), str(given.messages[-1].text), given.attachments))
        result = await asyncio.wrap_future(busy.ended)
        if result is None or message.id not in [each.id for each in busy.messages.taken]:
            return await self._steer(state)
        # The turn's own caller gets its usage and messages, so that nothing is counted twice.
        return {**result, "usage": Usage().model_dump(), "_token_usage": Usage().model_dump(), "_messages": []}


def build_deep_agent(
    config: Mapping[str, Any] | None = None,
    *,
    model: BaseChatModel | None = None,
    tools: Sequence[BaseTool | Callable[..., Any]] = (),
    node_id: str = "deep_agent",
    workflow_id: str | int = "default",
    storage: Storage | StorageHandle | None = None,
    resolve_model: Callable[[str], BaseChatModel] | None = None,
    prices: Mapping[str, Mapping[str, float]] | None = None,
    base_dir: str | Path = ".",
    middleware: Sequence[AgentMiddleware[Any, Any, Any]] = (),
) -> DeepAgentNode:
    """Builds the node once, for any number of runs. Raises ConfigError with every problem in the settings.

    Args:
        config: The node's settings.
        model: The wired LangChain chat model.
        tools: The wired tools: LangChain tools, or functions with a docstring.
        node_id: With `workflow_id`, keeps this node's memory and files apart from other nodes'.
        workflow_id: See `node_id`.
        storage: Where memory and files are kept. By default, the data directory. A node passes `context.storage`.
        resolve_model: Turns a model name in a setting into a chat model.
        prices: Model name to `{"input": 3, "output": 15}`, in US dollars per million tokens.
        base_dir: Where relative folders in the settings start.
        middleware: LangChain or deepagents middleware for the main agent.
    """
    settings = parse_config(AgentConfig, config, node_id)
    if not isinstance(model, BaseChatModel):
        message = "no model is connected. Pass a LangChain chat model as `model`."
        if model is not None:
            message = "`model` has to be a LangChain chat model itself, with no bind() or with_retry() around it."
        raise ConfigError([Problem(message, node=node_id)])
    own_prices = parse_config(ModelSettings, {"model": "any", "prices": prices}, node_id).prices
    own_storage = storage_behind(storage) if storage else None
    wired = adopt_model(model, lambda: Credentials(own_storage or shared_storage()), own_prices, resolve_model)
    agent = build_agent(settings, wired, as_tools(tools, node_id), node_id, middleware=tuple(middleware))
    areas = FileAreas(settings, str(workflow_id), node_id, Path(base_dir).absolute())
    return DeepAgentNode(agent, areas.checked(), own_storage)
