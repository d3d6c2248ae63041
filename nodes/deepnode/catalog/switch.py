"""Sends its input down one of several branches."""

import asyncio
import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from deepnode import (
    BuildContext,
    ConfigError,
    Control,
    Hint,
    Look,
    NodeConfig,
    NodeSpec,
    Port,
    Problem,
    Step,
    StepInput,
    StepResult,
    events,
    render_setting,
)
from deepnode.kit import PatternTooHeavyError, cancel, has_match, read_in_thread, syntax_fault

_OTHERWISE = "otherwise"
_NOTHING = ("", "None", "[]", "{}")
_WITH_COMMAS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_WITH_DECIMAL_COMMA = re.compile(r"-?(\d+|[1-9]\d{0,2}(\.\d{3})+),\d{1,2}")
_OPERATORS = {
    "equals": "is",
    "contains": "contains",
    "matches": "matches the regular expression",
    "greater": "is greater than",
    "less": "is less than",
    "empty": "is empty",
}

Operator = Literal["equals", "contains", "matches", "greater", "less", "empty"]


class Rule(NodeConfig):
    """A condition, and the branch that it leads to."""

    port: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=40)] = Field(
        title="Branch", description="The name of the branch to take. Several rules can share a branch."
    )
    value: Annotated[str, Hint("template")] = Field(
        "",
        title="Value",
        description="What to test, such as `{{ agent.data.mood }}`. Leave it empty to test the incoming text.",
    )
    operator: Annotated[Operator, Hint(labels=_OPERATORS)] = Field(
        "equals", title="Test", description="How the value is compared. Upper and lower case count as the same."
    )
    operand: Annotated[str | bool, Hint("line", hide_when={"operator": "empty"})] = Field(
        "", title="Compared with", description="The text, regular expression or number that the value is compared with."
    )

    @property
    def wanted(self) -> str:
        return str(self.operand).strip()


class SwitchConfig(NodeConfig):
    """The rules of a switch."""

    rules: list[Rule] = Field(
        [],
        max_length=100,
        title="Rules",
        description="The first rule that matches chooses the branch. If none matches, the branch is `otherwise`.",
    )


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _amount(text: str) -> float | None:
    """A number as people write it, such as 1,000 or $500 or 12,50 €."""
    digits = "".join(each for each in text if unicodedata.category(each) != "Sc").strip()
    if _WITH_COMMAS.fullmatch(digits):
        return _number(digits.replace(",", ""))
    if _WITH_DECIMAL_COMMA.fullmatch(digits):
        return _number(digits.replace(".", "").replace(",", "."))
    return _number(digits)


def _operand_problem(rule: Rule) -> str | None:
    if rule.operator == "empty":
        return None
    if not rule.wanted:
        return "there is nothing to compare with. Fill it in, or choose the test 'empty'."
    if "{{" in rule.wanted and rule.operator != "matches":
        return "this is compared as it is written, and cannot hold an expression. Put that into 'value'."
    if rule.operator in ("greater", "less") and _amount(rule.wanted) is None:
        return "this test needs a number, such as 100 or 0.5."
    try:
        if fault := rule.operator == "matches" and syntax_fault(rule.wanted):
            return f"this is not a regular expression: {fault}. To look for plain text, choose 'contains'."
    except PatternTooHeavyError as error:
        return f"{error}."
    return None


def _check(config: SwitchConfig, _wired: object) -> Iterator[Problem]:
    for index, rule in enumerate(config.rules):
        if rule.port in ("output", "files", "messages") or not re.fullmatch(r"[^\W_][\w -]*", rule.port):
            yield Problem("choose another name, made of letters, digits, spaces, '_' and '-'.", f"rules[{index}].port")
        if problem := _operand_problem(rule):
            yield Problem(problem, f"rules[{index}].operand")


async def _matches(pattern: str, value: str, control: Control) -> bool | None:
    search = asyncio.create_task(read_in_thread(has_match, pattern, value))
    stop = asyncio.create_task(control.stop.wait())
    try:
        await asyncio.wait([search, stop], return_when=asyncio.FIRST_COMPLETED)
        return search.done() and search.result()
    except PatternTooHeavyError:
        return None
    finally:
        await cancel(search, stop)


async def _holds(rule: Rule, value: str, control: Control) -> bool | None:
    """None when the rule cannot be applied to this value."""
    match rule.operator:
        case "equals":
            number = _number(value)
            is_same_number = number is not None and number == _number(rule.wanted) and "." in value + rule.wanted
            return is_same_number or value.casefold() == rule.wanted.casefold()
        case "contains":
            return rule.wanted.casefold() in value.casefold()
        case "matches":
            return await _matches(rule.wanted, value, control)
        case "empty":
            return value in _NOTHING
    amount, wanted = _amount(value), _amount(rule.wanted)
    if amount is None or wanted is None:
        return None
    return amount > wanted if rule.operator == "greater" else amount < wanted


def _build(config: SwitchConfig, context: BuildContext) -> Step:
    def value_for(index: int, rule: Rule, given: StepInput) -> str:
        if not rule.value.strip():
            return given.text.strip()
        try:
            return render_setting(rule.value, given, node=context.node_id, setting=f"rules[{index}].value").strip()
        except ConfigError as error:
            if rule.operator == "empty" and error.problems[0].code == "undefined_name":
                return ""
            raise

    async def switch(given: StepInput, control: Control) -> StepResult:
        branch, warnings = _OTHERWISE, []
        for index, rule in enumerate(config.rules):
            holds = await _holds(rule, value := value_for(index, rule, given), control)
            if holds is None:
                why = "the search took too long" if rule.operator == "matches" else f"{value[:60]!r} is not a number"
                warnings.append(f"The rule for '{rule.port}' was skipped, because {why}.")
                control.emit(events.Notice(node=context.node_id, kind="warning", text=warnings[-1]))
            elif holds:
                branch = rule.port
                break
        return StepResult({"output": given.text, branch: given.text}, branch=branch, warnings=warnings)

    return switch


SPEC = NodeSpec(
    type="switch",
    kind="step",
    title="Switch",
    description="Sends its input, with any attachments, down the branch of the first rule that matches.",
    config=SwitchConfig,
    build=_build,
    check=_check,
    inputs=(Port("messages", "MESSAGES", "What to pass on.", required=True),),
    outputs=(Port(_OTHERWISE, "STRING", "The input, when no rule matches."),),
    branches="rules",
    look=Look(color="#db2777", icon="shuffle", keywords=("if", "else", "condition", "route")),
)
