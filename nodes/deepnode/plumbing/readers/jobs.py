"""What a job may use, and how it may end. Both a reader and its parent import this.

A job is a function at the top of a module that is cheap to import. It returns JSON data, or an Output.
"""

from typing import Any, NamedTuple


class Caps(NamedTuple):
    megabytes: int
    seconds: float
    """Of CPU time, so that a busy machine refuses nothing that an idle one reads."""


QUICK = Caps(megabytes=256, seconds=2)
LONG = Caps(megabytes=1024, seconds=60)


class Output(NamedTuple):
    data: bytes
    value: Any = None


class JobError(ValueError):
    """A job has no result. The message is a clause about its input, such as "it is damaged"."""


class CapError(JobError):
    """A job passed a cap, or its process crashed."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Also if a library has wrapped the error in one of its own."""
    return error is not None and (isinstance(error, MemoryError) or is_out_of_memory(error.__context__))
