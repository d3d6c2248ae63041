"""`permissions`: ordered rules over paths. The first that matches wins, and without one all is allowed."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from wcmatch import glob

from deepnode.agent.config import PermissionRule
from deepnode.agent.files.paths import composed

Operation = Literal["read", "write"]
Mode = Literal["allow", "deny", "ask"]

_FLAGS = glob.BRACE | glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
_SEPARATOR = re.compile(r"\s*[,;]\s*(?![^{]*\})|\s+(?=[/*])")


def readings(given: str, mode: Mode, roots: Sequence[str] = ()) -> Iterator[str]:
    """What an entry means: people put several patterns on a line, and write a path as it is on the disk."""
    for pattern in filter(None, dict.fromkeys([given, *(part.strip("\"' ") for part in _SEPARATOR.split(given))])):
        yield (pattern := pattern.replace("\\", "/"))
        for root in roots:
            # A relative root's name may also be a folder inside it, so that reading only ever forbids more.
            is_meant = root and (root[0] in "/~" or ":" in root or mode != "allow")
            if is_meant and f"{pattern.removeprefix('./')}/".startswith(f"{root}/"):
                yield pattern.removeprefix("./").removeprefix(root) or "/"


def names_of_root(given: str, root: Path | None) -> list[str]:
    paths = [root.as_posix(), root.resolve().as_posix()] if root else []
    at_home = [path.replace(Path.home().as_posix(), "~", 1) for path in paths]
    return [name.replace("\\", "/").removeprefix("./").rstrip("/") for name in (given, *paths, *at_home)]


def covers_everything(rule: PermissionRule) -> bool:
    return any(
        _patterns(each)[0] in ("/", "/**", "/**/*", "/**/**")
        for path in rule.paths
        for each in readings(path, rule.mode)
    )


def _patterns(given: str) -> list[str]:
    """A rule for a folder covers the folder and all in it. One without a slash fits a name at any depth."""
    anchored = f"/{given.removeprefix('./').lstrip('/')}" if "/" in given else f"/**/{given}"
    stem = anchored.removesuffix("/**").rstrip("/")
    return [stem or "/", f"{stem}/**"]


class Permissions:
    def __init__(self, rules: Sequence[PermissionRule], roots: Sequence[str] = ()) -> None:
        """`roots` are the names of the root folder on disk."""

        def patterns(rule: PermissionRule) -> list[str]:
            meant = (each for path in rule.paths for each in readings(path, rule.mode, roots))
            return [composed(pattern) for each in meant for pattern in _patterns(each)]

        self._rules = [(glob.compile(patterns(rule), flags=_FLAGS), rule) for rule in rules]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def mode(self, operation: Operation, *names: str) -> Mode:
        """The strictest over the names that one file goes by."""
        modes = {
            next(
                (rule.mode for paths, rule in self._rules if operation in rule.operations and paths.match(name)),
                "allow",
            )
            for name in map(composed, names)
        }
        return "deny" if "deny" in modes else "ask" if "ask" in modes else "allow"


def writable_patterns(rules: Sequence[PermissionRule]) -> list[str] | None:
    """Where a rule denies writing everywhere, the exceptions that come before it. Otherwise None."""
    exceptions: list[str] = []
    for rule in rules:
        if "write" not in rule.operations:
            continue
        if covers_everything(rule):
            return exceptions if rule.mode == "deny" else None
        exceptions += rule.paths if rule.mode != "deny" else []
    return None
