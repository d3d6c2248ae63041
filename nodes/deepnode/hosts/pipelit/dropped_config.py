"""Notices when Pipelit's editor drops a node's Extra Config, as it does without a word if that is not valid JSON.

It then saves only its form's own fields. So a new node starts with a key that the form does not write, and a save that
has lost all such keys is undone. The node refuses to run until its owner has seen that.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import event, inspect

from deepnode import Problem

_ALWAYS_FROM_THE_FORM = {
    "compacting",
    "compacting_keep",
    "compacting_trigger",
    "context_window",
    "conversation_memory",
    "enable_todos",
    "subagents",
    "workspace_id",
}
_FROM_THE_FORM = {*_ALWAYS_FROM_THE_FORM, "input_template"}
_MARK = "not_saved"
_EXPLANATION = (
    "the last Save lost all of Extra Config, as happens when that is not valid JSON, such as after a trailing comma. "
    "The earlier settings are back. Correct it, and save it without this key. If you need no settings there, keep "
    "use_deepnode."
)


def as_saved(before: Mapping[str, Any], sent: Mapping[str, Any]) -> Mapping[str, Any]:
    typed = {key: value for key, value in before.items() if key not in _FROM_THE_FORM}
    if typed and _ALWAYS_FROM_THE_FORM <= sent.keys() <= _FROM_THE_FORM:
        return {_MARK: _EXPLANATION, "use_deepnode": True, **typed, **sent}
    return sent


def unseen_loss(extra: Mapping[str, Any]) -> Iterator[Problem]:
    if _MARK in extra:
        yield Problem(_EXPLANATION, _MARK)


def watch_saves(config_table: type) -> None:
    def created(_mapper: Any, _connection: Any, config: Any) -> None:
        if config.component_type == "deep_agent" and not config.extra_config:
            config.extra_config = {"use_deepnode": True}

    def changed(_mapper: Any, _connection: Any, config: Any) -> None:
        earlier = inspect(config).attrs.extra_config.history.deleted
        if config.component_type == "deep_agent" and earlier and config.extra_config:
            config.extra_config = as_saved(earlier[0] or {}, config.extra_config)

    event.listen(config_table, "before_insert", created, propagate=True)
    event.listen(config_table, "before_update", changed, propagate=True)
