"""`permissions`: ordered rules over paths. The first that matches wins, and without one all is allowed."""

from collections.abc import Sequence
from typing import Literal

from wcmatch import glob

from deepnode.agent.config import PermissionRule

Operation = Literal["read", "write"]
Mode = Literal["allow", "deny", "ask"]

_FLAGS = glob.BRACE | glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX


def _patterns(given: str) -> list[str]:
    """A rule for a folder covers the folder and all in it. One without a slash fits a name at any depth."""
    given = given.replace("\\", "/")
    anchored = f"/{given.removeprefix('./').lstrip('/')}" if "/" in given else f"/**/{given}"
    stem = anchored.removesuffix("/**").rstrip("/")
    return [stem or "/", f"{stem}/**"]


class Permissions:
    def __init__(self, rules: Sequence[PermissionRule]) -> None:
        self._rules = [
            (glob.compile([pattern for path in rule.paths for pattern in _patterns(path)], flags=_FLAGS), rule)
            for rule in rules
        ]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def mode(self, operation: Operation, *names: str) -> Mode:
        """The strictest over the names that one file goes by."""
        modes = {
            next(
                (rule.mode for paths, rule in self._rules if operation in rule.operations and paths.match(name)),
                "allow",
            )
            for name in names
        }
        return "deny" if "deny" in modes else "ask" if "ask" in modes else "allow"


def writable_patterns(rules: Sequence[PermissionRule]) -> list[str] | None:
    """Where a rule denies writing everywhere, the exceptions that come before it. Otherwise None."""
    exceptions: list[str] = []
    for rule in rules:
        if "write" not in rule.operations:
            continue
        if any(_patterns(path)[0] in ("/", "/**", "/**/*") for path in rule.paths):
            return exceptions if rule.mode == "deny" else None
        exceptions += rule.paths if rule.mode != "deny" else []
    return None
