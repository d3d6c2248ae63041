"""`permissions`: ordered rules over paths. The first that matches wins. Without one, only secrets are closed."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from wcmatch import glob

from deepnode.agent.config import PermissionRule
from deepnode.agent.files.paths import composed
from deepnode.storage.files import Operation as Operation
from deepnode.storage.secret_files import holds_secrets, is_secret_name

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


def names_a_folder(given: str) -> bool:
    """Whether it matters to the pattern which folder below the root a file is in."""
    stems = (_patterns(each)[0] for each in readings(given, "allow"))
    return any("/" in stem.removeprefix("/**").lstrip("/") for stem in stems)


def _patterns(given: str) -> list[str]:
    """A rule for a folder covers the folder and all in it. One without a slash fits a name at any depth."""
    anchored = f"/{given.removeprefix('./').lstrip('/')}" if "/" in given else f"/**/{given}"
    stem = anchored.removesuffix("/**").rstrip("/")
    return [stem or "/", f"{stem}/**"]


class Permissions:
    def __init__(self, rules: Sequence[PermissionRule], roots: Sequence[str] = ()) -> None:
        """`roots` are the names of the root folder on disk."""

        self._rules = [
            (glob.compile([composed(pattern) for pattern in _patterns(meant)], flags=_FLAGS), rule)
            for rule in rules
            for path in rule.paths
            for meant in readings(path, rule.mode, roots)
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
            for name in map(composed, names)
        }
        return "deny" if "deny" in modes else "ask" if "ask" in modes else "allow"

    @property
    def may_open_secrets(self) -> bool:
        return any(rule.mode != "deny" for _, rule in self._rules)

    def withholds(self, operation: Operation, path: str) -> bool:
        """Whether a path on disk is closed as a secret. A pattern such as /src/** was not written with one in mind.

        So only a pattern that names it opens it: one that would not match if the file had an ordinary name.
        """
        if not holds_secrets(path):
            return False
        path = composed(path)
        renamed = "/".join("_" if is_secret_name(name) else name for name in path.split("/"))
        opening = (paths for paths, rule in self._rules if rule.mode != "deny" and operation in rule.operations)
        return not any(paths.match(path) and not paths.match(renamed) for paths in opening)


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
