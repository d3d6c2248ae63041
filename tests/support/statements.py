"""Shows the SQL statements of a real server, through a node package that it loads."""

from tests.support.paying import PAYING_TOOL
from tests.support.servers import wait_until

_PACKAGE = f"""{PAYING_TOOL}
from contextlib import contextmanager
from sqlalchemy import Engine, event
from deepnode.storage.database import Database, driver_of

log, take_connection = open("statements.log", "a", buffering=1), Database._taken_connection


def note(*statement):
    log.write(ascii(statement) + "\\n")


@event.listens_for(Engine, "before_cursor_execute")
def note_on_postgres(connection, cursor, statement, parameters, context, is_many):
    if connection.dialect.name != "sqlite":
        note(statement, parameters)


@contextmanager
def traced_connection(database):
    with take_connection(database) as connection:
        if connection.dialect.name == "sqlite":
            driver_of(connection).set_trace_callback(note)
        yield connection


Database._taken_connection = traced_connection
"""


class Statements:
    def __init__(self, server):
        self._log = server.folder / "statements.log"
        self._log.touch()
        server.install_plugin(_PACKAGE, pay="PAY")
        server.api.get("/node-types").raise_for_status()  # It is loaded at its first use.

    def so_far(self):
        return self._log.read_text().splitlines()

    def during(self, action):
        before = len(self.so_far())
        action()
        return self.so_far()[before:]

    def _let_the_scheduler_look_twice(self):
        before = len(self.so_far())
        wait_until(lambda: sum("FROM schedules" in line for line in self.so_far()[before:]) >= 2)

    def wait_for_silence_about(self, *words):
        """Until no statement has had one of the words from one look of the scheduler to the next."""

        def is_silent():
            made = self.during(self._let_the_scheduler_look_twice)
            return not any(word in line for line in made for word in words)

        wait_until(is_silent)
