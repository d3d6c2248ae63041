"""How going live would change what Publish says is certain."""

from collections.abc import Hashable, Sequence

from deepnode.workflow.promises import Promise


def _claims(promise: Promise) -> set[Hashable]:
    """One sentence may be about several tools, and still holds when another tool joins them."""
    if (calls := promise.calls) is None:
        return {promise.text}
    return {(calls.node, tool, calls.whose, calls.outlook) for tool in (*calls.tools, *calls.other_tools_of)}


def certain_only_in(promises: Sequence[Promise], others: Sequence[Promise]) -> list[str]:
    still_certain = {claim for other in others if other.is_certain for claim in _claims(other)}
    return [promise.text for promise in promises if promise.is_certain and not _claims(promise) <= still_certain]
