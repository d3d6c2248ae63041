"""Which parts of its names an expression reads, so that a misspelt one is found before a run."""

from jinja2 import nodes

from deepnode.expressions.limits import Sandbox

_GUARDS = ("default", "d", "defined", "undefined")
_sandbox = Sandbox()


def _attribute(node: nodes.Node | None) -> tuple[str, str] | None:
    match node:
        case nodes.Getattr(node=nodes.Name(name=name), attr=attribute):
            return name, attribute
    return None


def required_attributes(source: str) -> set[tuple[str, str]]:
    """Each `name.attribute` of a valid expression, apart from methods and those that it has a default or a test for."""
    tree = _sandbox.parse(source)
    uses = (each for each in tree.find_all((nodes.Filter, nodes.Test)) if isinstance(each, nodes.Filter | nodes.Test))
    optional = {_attribute(use.node) for use in uses if use.name in _GUARDS}
    methods = {_attribute(call.node) for call in tree.find_all(nodes.Call)}
    read = {_attribute(each) for each in tree.find_all(nodes.Getattr)}
    return set(filter(None, read - optional - methods))
