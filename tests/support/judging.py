"""The loopback provider in the part of a judge."""

import re

JUDGE = "You check one statement"


def verdict(request, *, is_met, reason="Because."):
    met, not_met = re.search(r"(\d{4}) if it is true, or (\d{4})", request.turns[-1].text).groups()
    return f"{reason} {met if is_met else not_met}"


def step(tool, agent="", /, **args):
    """One of a case's script."""
    return {"agent": agent, "tool_calls": [{"name": tool, "args": args}]}
