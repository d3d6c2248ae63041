"""Errors whose message is meant for the person who can fix them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal

from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice


class DeepNodeError(Exception):
    """A failure with a message that names its cause. Hosts show it without a traceback."""

    def say(self, language: Language) -> str:
        """Only a message that was given as a `Notice` has translations."""
        message = next(iter(self.args), None)
        return message.say(language) if isinstance(message, Notice) else str(self)


class InputError(DeepNodeError, ValueError):
    """What was passed in cannot be used. Nothing was changed."""


class NotFoundError(InputError):
    """There is nothing by that id."""


class UnauthorizedError(InputError):
    """The secret or key is missing or wrong."""


class ForbiddenError(InputError):
    """The caller is authenticated, but not allowed to do this."""


class ConflictError(InputError):
    """Another change came first, and this one no longer applies."""


class TooLateError(ConflictError):
    """The call or question is no longer open. Only the English says what became of it."""

    def say(self, language: Language) -> str:
        return str(self) if language == ENGLISH else Notice("no_longer_open").say(language)


class TooLargeError(InputError):
    """It is past one of the size limits."""


class LimitError(InputError):
    """A limit on messages or spending refuses it for now."""


class PausedError(DeepNodeError):
    """The workflow takes no messages until its owner resumes it."""

    def __init__(self) -> None:
        super().__init__("This workflow is paused. It takes messages again once its owner resumes it.")


class Postponed(Exception):  # noqa: N818
    """A step cannot go on until an outage is over. It has saved where it was, and is called again later."""

    def __init__(self, cause: str, seconds: float) -> None:
        super().__init__(cause)
        self.seconds = seconds
        """The wait that the provider asked for, or 0."""


class StorageError(DeepNodeError):
    """Stored data cannot be read or written."""


class DamagedStorageError(StorageError):
    """The stored data is corrupt, so trying again will not help."""


class StalledStorageError(StorageError):
    """The database did not answer in time."""


class LockedStorageError(StorageError):
    """Another session did not let go of a row in time."""


@dataclass(frozen=True)
class Problem:
    """One mistake in a workflow or in a node's settings."""

    message: str
    setting: str | None = None
    node: str | None = None
    severity: Literal["error", "warning"] = "error"
    """A workflow with warnings alone still runs."""
    suggestion: str | None = None
    """A value for the setting that would put it right."""
    code: str = "invalid"
    """The kind of mistake, for programs. It stays the same when the message is reworded."""
    mentioned_nodes: tuple[str, ...] = ()
    """The ids of the nodes that the message may name, as in `'agent'`. A canvas shows their titles instead."""
    mentioned_keys: tuple[str, ...] = ()
    """The workflow file's words that follow a title in the message, as in `Prices ('prices')`. A canvas hides them."""

    def at(self, node: str) -> "Problem":
        return replace(self, node=self.node or node)

    def __str__(self) -> str:
        place = [f"node '{self.node}'"] if self.node else []
        if self.setting:
            place.append(f"setting '{self.setting}'" if self.node else self.setting)
        return f"{', '.join(place)}: {self.message}" if place else self.message


class ConfigError(InputError):
    """Every problem found in a workflow or in a node's settings."""

    def __init__(self, problems: Iterable[Problem], warnings: Iterable[Problem] = ()) -> None:
        self.problems = list(problems)
        self.warnings = list(warnings)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def setting_error(setting: str, message: str, node: str | None = None, code: str = Problem.code) -> ConfigError:
    return ConfigError([Problem(message, setting, node, code=code)])


class Suggester:
    """For the many wrong names that a document can hold. A suggestion is slow, so only the first ones get one."""

    def __init__(self) -> None:
        self._left = 20

    def __call__(self, word: object, choices: Iterable[str]) -> str:
        self._left -= 1
        return suggest(word, choices) if self._left >= 0 else "Check its spelling."


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the nearest right one, or lists them all."""
    names = {name.casefold(): name for name in choices}
    if nearest := get_close_matches(str(word)[:100].casefold(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    if not names:
        return "There are none to choose from."
    listed = list(names.values())
    return f"Choose from: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else ''}."
