"""Column types that behave alike on SQLite and PostgreSQL."""

import json
import re
from typing import Any

from sqlalchemy import Dialect, String, Text, TypeDecorator

# PostgreSQL's text cannot hold a NUL, so there it is written as an escape character and "0".
_ESCAPE = "\x01"
_ESCAPED = re.compile("\x01([01])")


class _EscapedText(TypeDecorator[str]):
    impl = String(collation="C")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace(_ESCAPE, f"{_ESCAPE}1").replace("\x00", f"{_ESCAPE}0")

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _ESCAPED.sub(lambda found: chr(int(found[1])), value)


AnyText = String().with_variant(_EscapedText(), "postgresql")
"""Holds any characters, and sorts by them whatever the database's locale, so that ranges of keys work."""


class AnyJson(TypeDecorator[Any]):
    """Kept as text, because PostgreSQL's own type refuses NaN and Infinity, which a model may write."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)
