"""Shows the SQL statements of a real server, through a node package that it loads."""

from tests.support.paying import PAYING_TOOL
from tests.support.servers import wait_until

_PACKAGE = f"""{PAYING_TOOL}
from sqlalchemy import Engine, event

log = open("statements.log", "a", buffering=1)


@event.listens_for(Engine, "before_cursor_execute")
def note(connection, cursor, statement, parameters, context, is_many):
    log.write(ascii((statement, parameters)) + "\\n")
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
