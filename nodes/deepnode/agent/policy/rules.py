"""`tool_rules`: one rule, and the mistakes that it can have."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from deepnode.expressions.comparisons import implies, in_words, texts_taken_for_numbers
from deepnode.expressions.conditions import fields_read
from deepnode.spec.config import Hint, Name, NodeConfig, Trimmed
from deepnode.spec.errors import Problem, suggest
from deepnode.spec.user import USER_FIELDS

_EXAMPLE = "args.amount <= 20"
_ACTIONS = {"allow": "Allow", "ask": "Ask a person", "deny": "Refuse"}
_VERBS = {"allow": "allow", "ask": "ask before", "deny": "refuse"}


def _checked_condition(source: str) -> str:
    try:
        read = fields_read(source) if source else set()
    except ValueError as error:
        raise ValueError(f"the condition cannot be read: {error}. Write it like {_EXAMPLE}.") from None
    for name, field in sorted(read):
        if name not in ("args", "user"):
            raise ValueError(f"a condition knows only 'args' and 'user', and not '{name}'. Write it like {_EXAMPLE}.")
        if name == "user" and field not in ("", *USER_FIELDS):
            raise ValueError(f"a user has no '{field}'. {suggest(field, USER_FIELDS)}")
    for text in texts_taken_for_numbers(source) if source else ():
        cause = f"'{text}' is text, and not a number" if text else "the value is missing"
        raise ValueError(f"{cause}. Write a plain number such as 19.99, or a date such as 2027-01-31.")
    return source


class ToolRule(NodeConfig):
    """What happens to some calls of a tool."""

    tool: Name = Field(
        title="Tool", description="The name of the tool that this rule covers, or a pattern such as `delete_*`."
    )
    when: Annotated[Trimmed, AfterValidator(_checked_condition), Hint("line")] = Field(
        "",
        title="Condition",
        description=f"An expression over `args` and `user`, such as `{_EXAMPLE}`. Leave it empty to match every call.",
    )
    action: Annotated[Literal["allow", "ask", "deny"], Hint(labels=_ACTIONS)] = Field(
        title="Action",
        description="What happens to a call that matches. If the condition cannot be evaluated, a person is asked.",
    )
    per_day: Annotated[int, Hint(show_when={"action": "allow"})] = Field(
        3,
        ge=1,
        title="Times a day for a guest",
        description="How many calls that change something this rule allows for one guest in a day. Further ones wait "
        "for your approval.",
    )

    @property
    def is_pattern(self) -> bool:
        return any(mark in self.tool for mark in "*?[")

    def covers(self, names: Iterable[str]) -> bool:
        """`names` are those of one tool: as it was wired, and as the model sees it. Empty if not known yet."""
        return self.tool == "*" or any(name.strip() == self.tool or fnmatchcase(name, self.tool) for name in names)

    def includes(self, other: "ToolRule") -> bool:
        """Whether it is certain to match each call that the other matches."""
        has_its_tools = self.tool == other.tool or self.covers([] if other.is_pattern else [other.tool])
        return has_its_tools and implies(other.when, self.when)

    def describe(self) -> str:
        condition = f" when {in_words(self.when)}" if self.when else ""
        return f"{_VERBS[self.action]} {self.tool}{condition}"


def rule_problems(
    rules: Sequence[ToolRule],
    tools: Sequence[Sequence[str]],
    arguments_of: Callable[[str], Collection[str] | None],
) -> Iterator[Problem]:
    """`tools` has the names of each tool, the offered one first. Its arguments are None if they are not known."""
    for index, rule in enumerate(rules):
        covered = [names[0] for names in tools if rule.covers(names)]
        if not covered:
            message = f"the agent has no tool that matches '{rule.tool}'. {suggest(rule.tool, [n[0] for n in tools])}"
            yield Problem(message, f"tool_rules[{index}].tool", code="unknown_tool")
            continue
        known = [arguments_of(name) for name in covered]
        if None in known or not rule.when:
            continue
        arguments = sorted({name for names in known for name in names or ()})
        for field in sorted(field for name, field in fields_read(rule.when) if name == "args" and field):
            if field not in arguments:
                in_body = f" A field of its JSON body is named like body.{field}." if "body" in arguments else ""
                message = f"'{rule.tool}' has no argument '{field}'. {suggest(field, arguments)}{in_body}"
                yield Problem(message, f"tool_rules[{index}].when", code="unknown_argument")
