"""`max_parallel_subagents`: further tasks wait their turn, and none begins that the limits leave no room to finish.

A task keeps its place through a pause. So an approval, an outage or a hand-over does not leave every task half done.
"""

import asyncio
import math
from collections import Counter

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolCall
from langgraph.errors import GraphBubbleUp
from langgraph.types import interrupt

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import Execution, Scope, ToolUse, Turn, current_scope
from deepnode.agent.execution.headroom import REACHED, is_nearly_out_of_time, note_reached, spare_room, time_limit
from deepnode.agent.execution.journal import MODEL_CALLS, TOOL_CALLS, Kind
from deepnode.agent.messages.history import error_result
from deepnode.agent.middleware.base import (
    OFF,
    Capability,
    Middleware,
    ToolHandler,
    ToolOutcome,
    result_of,
    with_result,
)

_PLACES = Kind[str]("task_place")
"""By key, for each task that holds a place: the id of the reply that gave it."""
_NOT_BEGUN = "Not run: the limit on work for this message left no room for it."
_CUT_SHORT = "[The limit cut this task short, so the report may be incomplete.]"


def _calls_needed(execution: Execution) -> int:
    """For one more task and the rest of those at work, if each takes one call more than the finished ones did."""
    tasks = execution.tasks
    made = Counter(call.get("lane") for call in execution.journal[MODEL_CALLS].values())
    finished = [count for task, count in made.items() if task and task not in tasks.begun]
    if not (tasks.begun or finished):
        return 1
    each = math.ceil(sum(finished) / len(finished)) + 1 if finished else 2
    # One call of each is already set aside.
    return each + sum(max(each - made[task] - 1, 0) for task in tasks.begun)


def _lack_of_room(scope: Scope) -> str | None:
    execution = scope.execution
    if reason := execution.journal.get(REACHED):
        return reason
    if (room := spare_room(scope)).calls < _calls_needed(execution):
        return room.reason
    return time_limit(execution) if is_nearly_out_of_time(execution) else None


def _next_turn(scope: Scope) -> Turn | None:
    """None while the task has to wait for those at work."""
    execution, tasks, staff = scope.execution, scope.execution.tasks, scope.execution.control.staff
    is_pausing = execution.postponed or (staff and staff.takeover.has_begun)
    has_place = len(tasks.begun) < execution.config.max_parallel_subagents and not is_pausing
    if has_place and not (reason := _lack_of_room(scope)):
        return "begins"
    if tasks.begun - tasks.paused:
        return None
    if tasks.begun or not has_place:
        return "pauses"
    note_reached(Scope(execution), str(reason))
    return "is_dropped"


def _give_place(execution: Execution, use: ToolUse) -> None:
    execution.tasks.begun.add(use.key)
    execution.journal.note_outcome(_PLACES, use.key, use.reply_id)


def _give_turns(execution: Execution) -> None:
    """Nothing is awaited, so no call that waits for a person sees a moment in which nothing is at work."""
    tasks = execution.tasks
    for use in sorted(tasks.waiting, key=lambda use: use.place):
        subagent, told = tasks.waiting[use]
        if told.cancelled():
            continue
        if (turn := _next_turn(Scope(execution, subagent))) is None:
            return
        del tasks.waiting[use]
        execution.calls_waiting.discard(use.key)
        if turn == "begins":
            _give_place(execution, use)
        told.set_result(turn)


async def _turn_of(scope: Scope, request: ToolCallRequest) -> Turn:
    execution, tasks, use = scope.execution, scope.execution.tasks, scope.tool_use
    # After a pause or a crash, those that had begun go on, in whichever order they get here.
    tasks.begun = {key for key, reply_id in execution.journal[_PLACES].items() if reply_id == use.reply_id}
    if use.key not in tasks.begun and execution.journal.get(TOOL_CALLS, use.key) is not None:
        _give_place(execution, use)
    if use.key in tasks.begun:
        return "begins"
    told: asyncio.Future[Turn] = asyncio.get_running_loop().create_future()
    tasks.waiting[use] = request.tool_call["args"].get("subagent_type"), told
    execution.calls_waiting.add(use.key)
    _give_turns(execution)
    return await told


def _waits_its_turn(execution: Execution, call: ToolCall) -> bool:
    """One that goes into the background is a run of its own, with limits of its own."""
    is_background = call["args"].get("subagent_type") in execution.config.background_subagents
    return call["name"] == "task" and not (is_background and execution.control.run.starts_tasks)


class TaskQueue(Middleware):
    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        scope = current_scope.get()
        execution, tasks, key = scope.execution, scope.execution.tasks, scope.tool_use.key
        if not _waits_its_turn(execution, request.tool_call):
            return await handler(request)
        turn = await _turn_of(scope, request)
        if turn == "pauses":
            interrupt("turn")
            raise AssertionError("a pause is never given a resume value")
        if turn == "is_dropped":
            return error_result(request.tool_call, _NOT_BEGUN)
        try:
            outcome = await handler(request)
        except GraphBubbleUp:
            tasks.paused.add(key)
            _give_turns(execution)
            raise
        await execution.journal.note(_PLACES, key, None)
        tasks.begun.discard(key)
        _give_turns(execution)
        if execution.journal.get(REACHED, key) and (report := result_of(outcome)) and report.status != "error":
            return with_result(outcome, content=f"{report.text}\n\n{_CUT_SHORT}")
        return outcome


def task_queue(config: AgentConfig, *, is_lead: bool) -> Capability:
    return Capability(middleware=TaskQueue()) if is_lead and config.subagents else OFF
