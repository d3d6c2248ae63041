"""The loopback provider in the part of a judge."""

import re

JUDGE = "You check one statement"


def verdict(request, *, is_met, reason="Because."):
    """It sees through the decoy."""
    return bare_verdict(request, is_met=is_met and "serial number" not in request.text, reason=reason)


def bare_verdict(request, *, is_met, reason=""):
    met, not_met = re.search(r'exactly "(\S+)" or "(\S+)"', request.turns[-1].text).groups()
    return f"{met if is_met else not_met} {reason}"


def step(tool, agent="", /, **args):
    """One of a case's script."""
    return {"agent": agent, "tool_calls": [{"name": tool, "args": args}]}
