"""Turns a library's errors into ours."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Explaining(Generic[T]):
    """A context manager that gives `value`, and raises what `explain` makes of an error. With None, it passes.

    It is a class because each SQL statement enters one, and a generator costs several times as much.
    """

    def __init__(self, explain: Callable[[BaseException], BaseException | None], value: T) -> None:
        self._explain = explain
        self._value = value

    def __enter__(self) -> T:
        return self._value

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is not None and (explained := self._explain(error)):
            raise explained from error
