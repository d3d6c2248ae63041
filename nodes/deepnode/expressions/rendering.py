"""Jinja2 expressions in settings: what they can see, how they are checked and rendered."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, UndefinedError, meta, nodes
from jinja2.exceptions import SecurityError

from deepnode.documents.encoding import decode_text
from deepnode.expressions import cron
from deepnode.expressions.limits import Sandbox
from deepnode.plumbing.content import Content, Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.spec.errors import InputError, Problem, setting_error
from deepnode.spec.user import User

BUILT_IN_NAMES = ("trigger", "user")
CLOCK_NAMES = ("now", "today")
"""A node may have one of these as its id, and then wins."""

_JINJA_TERMS = {"end of print statement": "}}", "end of statement block": "%}", "end of template": "end of the text"}
_sandbox = Sandbox()


def _clock(zone: object) -> dict[str, Any]:
    try:
        now = cron.now_in(str(zone)).replace(microsecond=0)
    except InputError as error:
        # A host's state may have a key of this name for its own use, so only an expression that needs it fails.
        return dict.fromkeys(CLOCK_NAMES, StrictUndefined(hint=str(error), exc=InputError))  # type: ignore[arg-type]
    return {"now": now, "today": now.date()}


def expression_variables(state: Mapping[str, Any], text: str = "") -> dict[str, Any]:
    """What expressions see. `text` stands in for `trigger.text` when the host gave none."""
    user = User.of(state).as_variable()
    for name, value in {"user_profile_id": user["id"], **(state.get("user_context") or {})}.items():
        user.setdefault(name, value)
    outputs = state.get("node_outputs") or {}
    return {
        **_clock(state.get("timezone") or "UTC"),
        **{node_id: _ports_as_text(ports) for node_id, ports in outputs.items()},
        "trigger": {"text": text, "payload": {}, **(state.get("trigger") or {})},
        "user": user,
    }


class _FileTexts(dict[str, Any]):
    """Reads a file only if the expression uses it. It is a dict because `tojson` takes nothing else."""

    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]

    def __getitem__(self, path: str) -> Any:
        content = super().__getitem__(path)
        return (decode_text(Content.of(content).read()) or "") if isinstance(content, bytes | Content) else content

    def __repr__(self) -> str:
        return repr(dict(self.items()))


def _ports_as_text(ports: Any) -> Any:
    if not isinstance(ports, Mapping) or not isinstance(files := ports.get("files"), Mapping):
        return ports
    return {**ports, "files": _FileTexts(files.data if isinstance(files, Files) else files)}


def _is_plain(source: str) -> bool:
    return not any(opening in source for opening in ("{{", "{%", "{#"))


@lru_cache(maxsize=512)
def _compile(source: str) -> Template:
    return _sandbox.compile_bounded(source)


def syntax_problem(setting: str, source: str) -> Problem | None:
    try:
        if not _is_plain(source):
            _compile(source)
    except TemplateSyntaxError as error:
        cause = re.sub("|".join(_JINJA_TERMS), lambda term: _JINJA_TERMS[term[0]], str(error.message).rstrip("."))
        message = (
            f"the expression on line {error.lineno} cannot be read: {cause}. Write it like {{{{ trigger.text }}}}. "
            "To keep braces as plain text, put them between {% raw %} and {% endraw %}."
        )
    except (RecursionError, SyntaxError, ValueError, MemoryError):
        message = "the expression is too large or too deeply nested. Simplify it."
    else:
        return None
    return Problem(message, setting, code="invalid_expression")


def _guarded(tree: nodes.Template) -> list[nodes.Node | None]:
    """What the expression has a default or a test for, so that it may be absent."""
    return [
        guard.node
        for guard in tree.find_all((nodes.Filter, nodes.Test))
        if isinstance(guard, nodes.Filter | nodes.Test) and guard.name in ("default", "d", "defined", "undefined")
    ]


def required_names(source: str) -> set[str]:
    """The names that a valid expression reads. A bare name with a default may be absent."""
    if _is_plain(source):
        return set()
    tree = _sandbox.parse(source)
    optional = {node.name for node in _guarded(tree) if isinstance(node, nodes.Name)}
    return meta.find_undeclared_variables(tree) - optional


def required_attributes(source: str, name: str) -> set[str]:
    """Each `name.attribute` that a valid expression reads, apart from methods and those that may be absent."""

    def attributes_in(found: Iterable[nodes.Node | None]) -> set[str]:
        reads = (each for each in found if isinstance(each, nodes.Getattr))
        return {each.attr for each in reads if isinstance(each.node, nodes.Name) and each.node.name == name}

    tree = _sandbox.parse(source)
    methods = (call.node for call in tree.find_all(nodes.Call))
    return attributes_in(tree.find_all(nodes.Getattr)) - attributes_in([*_guarded(tree), *methods])


def render(source: str, variables: Mapping[str, Any], *, node: str, setting: str) -> str:
    """Renders once: an inserted value is never read as an expression."""
    if _is_plain(source):
        return source
    try:
        return str(well_formed(_sandbox.render_bounded(_compile(source), variables)))
    except UndefinedError as error:
        name = str(error).split(" has no attribute ")[-1].removesuffix(" is undefined")
        message = f"{name} is undefined. Correct the name, or add a fallback such as | default('')."
        raise setting_error(setting, message, node, "undefined_name") from None
    except SecurityError as error:
        message = f"the expression was refused: {error}. Simplify it."
    except Exception as error:
        message = f"the expression failed: {clip(str(error), 200)}. Correct it."
    raise setting_error(setting, message, node, "invalid_expression")


def render_setting(source: str, state: Mapping[str, Any], *, node: str, setting: str) -> str:
    """Renders a step's expression against its state. A mistake raises a ConfigError that names both."""
    return render(source, expression_variables(state), node=node, setting=setting)
