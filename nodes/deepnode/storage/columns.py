"""Column types that behave alike on SQLite and PostgreSQL."""

import re

from sqlalchemy import Dialect, String, TypeDecorator

# PostgreSQL's text cannot hold a NUL, so there it is written as an escape character and "0".
_ESCAPE = "\x01"
_ESCAPED = re.compile("\x01([01])")


class AnyText(TypeDecorator[str]):
    """Holds any characters, and sorts by them whatever the database's locale, so that ranges of keys work."""

    impl = String().with_variant(String(collation="C"), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or dialect.name != "postgresql":
            return value
        return value.replace(_ESCAPE, f"{_ESCAPE}1").replace("\x00", f"{_ESCAPE}0")

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or dialect.name != "postgresql":
            return value
        return _ESCAPED.sub(lambda found: chr(int(found[1])), value)
