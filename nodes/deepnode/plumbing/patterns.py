"""The one rule for a regular expression from a user or a model: it is compiled and matched in a reader.

A few characters can take gigabytes to compile, or years to match.
"""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

from deepnode.plumbing.readers.jobs import QUICK, CapError
from deepnode.plumbing.readers.pool import in_reader
from deepnode.plumbing.readers.process import Job

if TYPE_CHECKING:
    import regex


class PatternTooHeavyError(ValueError):
    """Its message names the cap and the fix."""


def pattern_job(job: Job, *arguments: Any) -> Any:
    """Blocking. It gets no second try in the long lane."""
    try:
        return in_reader(job, *arguments, seconds=QUICK.seconds).value
    except CapError as error:
        raise PatternTooHeavyError(f"the pattern is too heavy, as {error}. Use fewer or smaller repeats") from None


def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern, regex.IGNORECASE)


def _syntax_fault(pattern: str) -> str:
    import regex

    try:
        _compiled(pattern)
    except (regex.error, RecursionError) as error:
        return str(error)
    return ""


def _is_found(pattern: str, text: str) -> bool:
    return _compiled(pattern).search(text) is not None


@lru_cache(maxsize=1024)
def syntax_fault(pattern: str) -> str:
    """Blocking. Why it is no regular expression, or nothing. Raises a PatternTooHeavyError."""
    return str(pattern_job(_syntax_fault, pattern))


def has_match(pattern: str, text: str) -> bool:
    """Blocking. Upper and lower case count as the same. Raises a PatternTooHeavyError."""
    return bool(pattern_job(_is_found, pattern, text))
