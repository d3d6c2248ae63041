"""Publish's sentences about what each call of a tool carries for its user."""

from collections.abc import Callable, Iterator, Sequence

from deepnode.agent.policy.outlook import PossibleTool
from deepnode.spec.tool_settings import Carried, ToolConfig

API_DECIDES = "Whether an order or any other record belongs to the signed-in customer is for your API to check."


def _what(carried: Carried) -> str:
    if not carried.claim:
        return f"has a value in {carried.place} that the model cannot change"
    what = "id" if carried.claim == "sub" else carried.claim
    return f"carries the signed-in customer's {what} in {carried.place}"


def _carried_by(tool: PossibleTool) -> Sequence[Carried]:
    config = tool.node.config if tool.node else None
    return config.carried(tool.names[-1] if tool.names else None) if isinstance(config, ToolConfig) else ()


def carried_promises(
    tools: Sequence[PossibleTool], title_of: Callable[[str], str], either: Callable[[Sequence[str]], str]
) -> Iterator[tuple[str, bool]]:
    """Each sentence, and whether it is certain."""
    groups: dict[Carried, list[str]] = {}
    bound_nodes = {tool.node.id for tool in tools if tool.node and any(each.claim for each in _carried_by(tool))}
    unbound = []
    for tool in tools:
        if tool.node is None:
            continue
        name, own = tool.names[0] if tool.names else f"a tool of {title_of(tool.node.id)}", _carried_by(tool)
        for carried in own:
            groups.setdefault(carried, []).append(name)
        if tool.node.id in bound_nodes and not any(each.claim for each in own):
            unbound.append(name)
    for carried, names in groups.items():
        which = f"{either(names)} that takes {carried.place}" if carried.only_if_taken else either(names)
        needs_sign_in = ", and is not sent without it" if carried.claim else ""
        yield f"Every call of {which} {_what(carried)}{needs_sign_in}.", True
    if unbound:
        yield f"A call of {either(unbound)} does not say who the customer is.", False
    if bound_nodes:
        yield API_DECIDES, False
