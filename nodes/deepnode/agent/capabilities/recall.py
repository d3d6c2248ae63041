"""`enable_recall`: each turn's words are kept, and the main agent searches those of its user."""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage, HumanMessage
from langchain_core.tools import StructuredTool, ToolException

from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import Execution, Scope, current_scope
from deepnode.agent.execution.exposure import given_in
from deepnode.agent.messages.history import ANSWERED
from deepnode.agent.messages.imitations import HANDOVER_RECORD
from deepnode.agent.messages.matching import Keywords
from deepnode.agent.messages.prefaces import last_date
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ModelHandler
from deepnode.agent.middleware.summaries import in_context
from deepnode.agent.tools.names import ASK_USER, SEARCH_CONVERSATIONS
from deepnode.expressions import cron
from deepnode.plumbing.text import well_formed
from deepnode.spec.exposure import Exposure
from deepnode.storage.recall import RecalledTurn

_SHOWN = 5
_EXCERPT_CHARACTERS = 600
_DESCRIPTION = (
    "Finds what this user and you said in earlier conversations, with the dates. Use it before you say that you do "
    "not remember. `query` is a few keywords in their language, or a date such as 2030-05-17."
)
_NOT_HERE = "Error: earlier conversations can be searched only in a chat that is one person's own."
_NOTHING = "No earlier conversation has these words."


def keep_turn(execution: Execution, thread_id: str, turn: Sequence[AnyMessage], answer: str) -> None:
    """It is stored along with the execution's ending. `turn` starts with the message that began it."""
    run = execution.control.run
    if not (execution.config.enable_recall and run.is_personal and run.may_be_recalled):
        return
    # A schedule's message and a task's report are not the user's words.
    is_unasked = run.is_unattended or execution.control.assignment is not None
    asked = "\n".join(filter(None, map(_users_words, turn[1:] if is_unasked else turn)))
    urls = given_in(f"{asked}\n{answer}", by_person=True)
    whole = execution.exposure.whole()
    exposure = Exposure(outside=whole.outside, seen_urls=tuple(set(urls).intersection(whole.seen_urls)))
    day = last_date([*execution.history, *turn]) or cron.now_in("UTC").date()
    kept = RecalledTurn(thread_id, str(turn[-1].id), cron.now(), str(day), asked, answer, exposure.as_stored())
    if asked or answer:
        execution.journal.batch.add(partial(execution.storage.conversations.recall.add, kept))


def _users_words(message: AnyMessage) -> str:
    text = well_formed(str(message.text))
    if isinstance(message, HumanMessage):
        return "" if HANDOVER_RECORD.search(text) else text  # That quotes the staff.
    return text.removeprefix(ANSWERED) if message.name == ASK_USER and text.startswith(ANSWERED) else ""


def _searched_text(turn: RecalledTurn) -> str:
    return f"{date.fromisoformat(turn.day):%A %B} {turn.day}\n{turn.asked}\n{turn.answer}"


def _best_turns(scope: Scope, keywords: Keywords) -> list[RecalledTurn]:
    """Blocking. The oldest first, and none that the model can still see."""
    execution, in_sight = scope.execution, {message.id for message in in_context(scope, [])}
    own = execution.storage.conversations.recall.of_user(execution.workflow_id, execution.user.id)
    scored = keywords.scored((turn for turn in own if turn.id not in in_sight), _searched_text)
    best = heapq.nlargest(_SHOWN, scored, key=lambda pair: (pair[0], pair[1].at))
    return sorted((turn for score, turn in best if score >= best[0][0] / 2), key=lambda turn: turn.at)


def _shown(turn: RecalledTurn, keywords: Keywords) -> str:
    said = {"User": turn.asked, "You": turn.answer}
    lines = (
        f"{who}: {keywords.excerpt(' '.join(text.split()), _EXCERPT_CHARACTERS)}" for who, text in said.items() if text
    )
    return "\n".join([f"On {date.fromisoformat(turn.day):%A %Y-%m-%d}:", *lines])


async def _search_conversations(query: str) -> str:
    scope, keywords = current_scope.get(), Keywords(query)
    if not scope.execution.control.run.is_personal:
        raise ToolException(_NOT_HERE)

    def search() -> tuple[str, Exposure]:
        turns = _best_turns(scope, keywords)
        exposure = Exposure.joined(Exposure.from_stored(turn.exposure) for turn in turns)
        return "\n\n".join(_shown(turn, keywords) for turn in turns), exposure

    text, exposure = await scope.execution.storage.call_slow(search)
    # An answer can quote a page, which is no safer for being recalled. Like a file's text, it arrives anew.
    exposure = replace(exposure, new_outside=exposure.outside)
    scope.execution.exposure.note(scope.tool_use.key, exposure, scope.tool_use.reply_id)
    return text or _NOTHING


class OnlyInPrivate(Middleware):
    """One graph serves all runs, so the tool is taken off the requests of those that others read too."""

    async def awrap_model_call(self, request: ModelRequest[Any], handler: ModelHandler) -> ModelResponse[Any]:
        if current_scope.get().execution.control.run.is_personal:
            return await handler(request)
        others = [tool for tool in request.tools if getattr(tool, "name", None) != SEARCH_CONVERSATIONS]
        return await handler(request.override(tools=others))


def recall(config: AgentConfig, *, is_lead: bool) -> Capability:
    if not (is_lead and config.enable_recall):
        return OFF
    tool = StructuredTool.from_function(
        coroutine=_search_conversations,
        name=SEARCH_CONVERSATIONS,
        description=_DESCRIPTION,
        handle_tool_error=True,
        metadata={"read_only": True},
    )
    return Capability([tool], middleware=OnlyInPrivate())
