"""What is certain about a workflow whatever its models do, and what is not. Publish shows these sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import BaseModel, Field

from deepnode.agent.config import AgentConfig
from deepnode.agent.files.promises import file_promises
from deepnode.agent.policy.outlook import Outlook, PossibleTool, Situation, outlooks, possible_tools
from deepnode.expressions.comparisons import in_words
from deepnode.plumbing.text import counted
from deepnode.workflow.carried import API_DECIDES, carried_promises
from deepnode.workflow.validation import ValidWorkflow

Whose = Literal["anyone", "guest", "member"]

_CALLS: dict[Situation, str] = {
    "call": "call of {tools}",
    "action": "action with {tools}",
    "action_after_outside_text": "action with {tools}",
    "remembering": "call of {tools} that changes a memory, a reminder or a time zone",
    "made_up_url": "call of {tools} with an address that the model made up",
}
_AFTER: dict[Situation, str] = {
    "action_after_outside_text": "After outside text",
    "remembering": "In a turn that brings outside text",
    "made_up_url": "After outside text",
}
_WHOSE: dict[Whose, str] = {"anyone": "every", "guest": "a guest's", "member": "a member's"}
_LINKS = "After outside text, an answer loads no image from an address that the model made up, and links to none."
_REVEALED = "Whoever can write to the agent can learn its prompt, and whatever it can read."
_SEARCHES = "Text can leave through search queries, read-only MCP tools, and the choice among a page's links."
_LATER = "A page can ask for something to be remembered in a later turn. The person is then shown what was kept."
_NEW_GUEST = "A visitor can come back as a new guest, whose calls are counted afresh."
_UNCLEAR = "If a rule cannot be checked, as when an argument is missing, the call waits for an approval instead."
_PATTERNS = "A rule with a pattern decides for the MCP tools that it names. Choose their server's tools to see it here."
_ASKS_FOR_PERSON = (
    "Whoever asks for a person, with the page's button or /person, is put in your Inbox with no model call, unless the "
    "workflow is paused or a limit refuses their messages."
)
_STAYS_SILENT = "While a person has a conversation, the agent answers nothing in it."
_EMPTY_PROMISE = "The model can say that it has called a person, and not have done so."
_OF_ANY_AGENT = (API_DECIDES, _SEARCHES, _LATER, _NEW_GUEST, _UNCLEAR, _PATTERNS)


class Calls(BaseModel, frozen=True):
    """The calls that a promise is about, and what happens to them."""

    node: str
    tools: list[str] = Field(description="As the model sees them.")
    other_tools_of: list[str] = Field(description="MCP nodes. It holds for those of their tools that no rule names.")
    whose: Whose
    outlook: Outlook


class Promise(BaseModel, frozen=True):
    """One sentence about a workflow."""

    text: str
    is_certain: bool = Field(description="False for what is not promised.")
    calls: Calls | None = None


def _either(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]


def _outcome(outlook: Outlook, whose: Whose) -> str:
    if outlook.per_day:
        return f"runs without asking at most {counted(outlook.per_day, 'time')} in a day, and then waits for you"
    if outlook.outcome != "ask":
        return "is refused" if outlook.outcome == "refuse" else "runs without asking"
    if outlook.decider == "owner":
        return "waits for you"
    if outlook.decider == "auto":
        return "waits for an approval (yours, for a guest)"
    return "is approved by that guest, and you are not asked" if whose == "guest" else "waits for an approval"


def _sentence(calls: Calls, servers: Sequence[str]) -> str:
    outlook = calls.outlook
    tools = _either([*calls.tools, *(f"a tool of {server} that no rule names" for server in servers)])
    where = f" where {in_words(outlook.when)}" if outlook.when else ""
    text = (
        f"{_WHOSE[calls.whose]} {_CALLS[outlook.situation].format(tools=tools)}{where} {_outcome(outlook, calls.whose)}"
    )
    exceptions = [in_words(condition) for condition in outlook.unless]
    if outlook.situation in ("action_after_outside_text", "made_up_url") and outlook.outcome == "ask":
        exceptions.append("a person has allowed it for that conversation")
    text += f", unless {_either(exceptions)}" if exceptions else ""
    return f"{_AFTER[outlook.situation]}, {text}." if outlook.situation in _AFTER else f"{text[0].upper()}{text[1:]}."


def _audiences(config: AgentConfig, tool: PossibleTool) -> Iterator[tuple[Whose, Outlook]]:
    """What holds for guests and for members is said once."""
    members = list(outlooks(config, tool, is_guests=False))
    for outlook in outlooks(config, tool, is_guests=True):
        self_approved = replace(outlook, decider="user")
        if outlook in members and outlook.decider != "user":
            members.remove(outlook)
            yield "anyone", outlook
        elif outlook.decider == "owner" and self_approved in members:
            members.remove(self_approved)
            yield "anyone", replace(outlook, decider="auto")
        else:
            yield "guest", outlook
    yield from (("member", outlook) for outlook in members)


def _grouped(config: AgentConfig, tools: Sequence[PossibleTool]) -> dict[tuple[Whose, Outlook], list[PossibleTool]]:
    groups: dict[tuple[Whose, Outlook], list[PossibleTool]] = {}
    for tool in tools:
        for audience_and_outlook in _audiences(config, tool):
            groups.setdefault(audience_and_outlook, []).append(tool)
    return groups


def _title(workflow: ValidWorkflow, node_id: str) -> str:
    return next(str(node.get("label") or node_id) for node in workflow.document["nodes"] if node["id"] == node_id)


def _about_agent(workflow: ValidWorkflow, node_id: str, config: AgentConfig) -> Iterator[Promise]:
    tools = list(possible_tools(config, [workflow.nodes[source] for source in workflow.sources(node_id, "tool")]))
    for text, is_certain in carried_promises(tools, partial(_title, workflow), _either):
        yield Promise(text=text, is_certain=is_certain)
    for (whose, outlook), group in _grouped(config, tools).items():
        servers = [tool.node.id for tool in group if tool.node and not tool.names]
        names = [tool.names[0] for tool in group if tool.names]
        calls = Calls(node=node_id, tools=names, other_tools_of=servers, whose=whose, outlook=outlook)
        is_unguarded = (outlook.outcome == "run" and not outlook.per_day) or (whose, outlook.decider) == (
            "guest",
            "user",
        )
        yield Promise(
            text=_sentence(calls, list(map(partial(_title, workflow), servers))),
            is_certain=not is_unguarded,
            calls=calls,
        )
    yield from (Promise(text=each.text, is_certain=each.holds) for each in file_promises(config))
    has_patterns = any(rule.is_pattern and not rule.covers([]) for rule in config.tool_rules)
    remaining = {
        _SEARCHES: any(not tool.is_trusted for tool in tools),
        _LATER: any(tool.remembers for tool in tools),
        _NEW_GUEST: any(rule.action == "allow" for rule in config.tool_rules),
        _UNCLEAR: any(rule.when for rule in config.tool_rules),
        _PATTERNS: has_patterns and any(not tool.names for tool in tools),
    }
    yield from (Promise(text=text, is_certain=False) for text, applies in remaining.items() if applies)


def promises_of(workflow: ValidWorkflow) -> list[Promise]:
    """The certain ones come first."""
    agents = {node.id: node.config for node in workflow.nodes.values() if isinstance(node.config, AgentConfig)}
    found = [Promise(text=_REVEALED, is_certain=False)] if agents else []
    for node_id, config in agents.items():
        for promise in _about_agent(workflow, node_id, config):
            names_agent = len(agents) > 1 and promise.text not in _OF_ANY_AGENT
            text = f"{_title(workflow, node_id)}: {promise.text}" if names_agent else promise.text
            found.append(promise.model_copy(update={"text": text}))
    if agents and not any(config.output_schema for config in agents.values()):
        found.append(Promise(text=_LINKS, is_certain=True))
    if workflow.handover_hours is not None:
        found += [Promise(text=text, is_certain=True) for text in (_ASKS_FOR_PERSON, _STAYS_SILENT)]
        found.append(Promise(text=_EMPTY_PROMISE, is_certain=False))
    return sorted({promise.text: promise for promise in found}.values(), key=lambda promise: not promise.is_certain)
