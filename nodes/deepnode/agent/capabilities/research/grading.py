"""`enable_grading`: a lookup's results are judged for relevance before the agent sees them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import ToolMessage

from deepnode.agent.capabilities.research.queries import query_key, sources_in
from deepnode.agent.capabilities.research.verdicts import read_query, read_relevant
from deepnode.agent.config import AgentConfig
from deepnode.agent.execution.context import Scope, current_scope
from deepnode.agent.execution.journal import TOOL_CALLS, ToolCallEntry
from deepnode.agent.execution.limits import LimitReached
from deepnode.agent.middleware.approvals import runs_freely
from deepnode.agent.middleware.base import OFF, Capability, Middleware, ToolHandler, ToolOutcome
from deepnode.agent.middleware.retries import ModelChoice
from deepnode.plumbing.text import clip, counted
from deepnode.providers.failures import ProviderError
from deepnode.providers.model import Purpose
from deepnode.spec.errors import StorageError
from deepnode.spec.events import SourcesGraded
from deepnode.spec.lookups import Source, as_artifact, numbered

_GRADE = (
    "Which of these search results help to answer the query? Reply with their numbers alone, such as 1, 3. "
    "Or reply ALL, or NONE.\n\nQuery: {query}\n\n{results}"
)
_REWRITE = "This search query found {found}. Reply with one better query alone.\n\nQuery: {query}"
_UNGRADED = "Note: these results are ungraded, so judge their relevance yourself."
_GAP = "Gap: nothing relevant was found for {queries}. Do not guess: say that this is unknown, or look elsewhere."
_SEEN_CHARACTERS = 1200


@dataclass(frozen=True)
class _Grade:
    kept: list[Source]
    is_good: bool
    is_ungraded: bool = False


class Grading(Middleware):
    def __init__(self, utility: ModelChoice, lookups: Collection[str]) -> None:
        self._utility = utility
        self._lookups = lookups

    async def awrap_tool_call(self, request: ToolCallRequest, handler: ToolHandler) -> ToolOutcome:
        call, first = request.tool_call, await handler(request)
        if call["name"] not in self._lookups or not isinstance(first, ToolMessage) or first.status == "error":
            return first
        scope, key = current_scope.get(), query_key(call["args"])
        queries = [call["args"][key] if key else ", ".join(map(str, call["args"].values()))]
        seen = sources_in(first)
        grade = await self._grade(scope, queries[0], seen)
        if grade.is_good:
            return first.model_copy(update={"content": f"{_UNGRADED}\n\n{first.text}"}) if grade.is_ungraded else first

        kept, notes = grade.kept, []
        tally = f"{counted(len(seen), 'result')}, {len(kept)} of them relevant" if seen else "nothing"
        if key and (second := await self._second_search(scope, request, key, tally)):
            queries.append(better := second.tool_call["args"][key])
            try:
                found = await self._search_again(scope, second, handler)
            except (StorageError, LimitReached):
                raise
            except Exception as error:
                notes.append(f"Note: a second search, for {better!r}, failed: {error}")
            else:
                known = {source.url or source.text for source in seen}
                new = [source for source in found if (source.url or source.text) not in known]
                again = await self._grade(scope, queries[0], new, searched=better)
                kept = [*kept, *again.kept]
                notes += [f"Note: also searched for {better!r}.", *([_UNGRADED] if again.is_ungraded else [])]
        if not kept:
            notes.append(_GAP.format(queries=" or ".join(map(repr, queries))))
        content = "\n\n".join(filter(None, [*notes, numbered(kept)]))
        return first.model_copy(update={"content": content, "artifact": as_artifact(kept)})

    async def _second_search(
        self, scope: Scope, first: ToolCallRequest, key: str, found: str
    ) -> ToolCallRequest | None:
        """Nobody is asked about it, so it is made only where neither query needs anybody."""
        if not await runs_freely(scope, first):
            return None
        call, query = first.tool_call, first.tool_call["args"][key]
        better = read_query(await self._ask(scope, "rewrite", _REWRITE.format(found=found, query=query), query))
        second = first.override(tool_call={**call, "args": {**call["args"], key: better}})
        return second if better and await runs_freely(scope, second) else None

    async def _search_again(self, scope: Scope, request: ToolCallRequest, handler: ToolHandler) -> list[Source]:
        await scope.execution.journal.note(TOOL_CALLS, f"{scope.tool_use.key}+", ToolCallEntry(lane=scope.id, shown=""))
        outcome = await handler(request)
        if not isinstance(outcome, ToolMessage) or outcome.status == "error":
            raise ValueError(getattr(outcome, "text", "it gave no results"))
        return sources_in(outcome)

    async def _ask(self, scope: Scope, purpose: Purpose, prompt: str, query: str) -> str:
        ask, staff = partial(self._utility.ask, scope, purpose, prompt, subject=query), scope.execution.control.staff
        try:
            # It is inside a tool call, which goes on while a person has the conversation.
            return await (staff.takeover.unless_begun(ask) if staff else ask()) or ""
        except (ProviderError, LimitReached):
            return ""

    async def _grade(self, scope: Scope, query: str, sources: list[Source], searched: str = "") -> _Grade:
        relevant: set[int] | None = set()
        if sources:
            shown = numbered([s.model_copy(update={"text": clip(s.text, _SEEN_CHARACTERS)}) for s in sources])
            reply = await self._ask(scope, "grading", _GRADE.format(query=query, results=shown), query)
            relevant = read_relevant(reply, len(sources))
        kept = [source for number, source in enumerate(sources, 1) if relevant is None or number in relevant]
        dropped = [source for source in sources if source not in kept]
        verdict = "ungraded" if relevant is None else "bad" if not kept else "mixed" if dropped else "good"
        brief = {
            name: [s.model_copy(update={"text": clip(s.text, 160)}) for s in part]
            for name, part in (("kept", kept), ("dropped", dropped))
        }
        scope.emit(SourcesGraded, call_id=scope.tool_use.key, query=searched or query, verdict=verdict, **brief)
        return _Grade(kept, verdict in ("good", "ungraded"), relevant is None)


def grading(config: AgentConfig, utility: ModelChoice, lookups: Collection[str]) -> Capability:
    return Capability(middleware=Grading(utility, lookups)) if config.enable_grading and lookups else OFF
