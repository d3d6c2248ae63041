"""Sets the clock of schedules in real servers, through a node package that they load."""

import time
from datetime import datetime

from tests.support.paying import PAYING_TOOL
from tests.support.server import install_plugin

_PACKAGE = f"""{PAYING_TOOL}
from pathlib import Path
from deepnode.expressions import cron

cron.now = lambda: time.time() + float(Path("clock").read_text())
"""


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def stop_clock_at(monkeypatch, text):
    """For runs in the test's own process."""
    monkeypatch.setattr("deepnode.expressions.cron.now", lambda: moment(text))


class Clock:
    """It goes on ticking from where it is set. Its years lie ahead, so nothing is due before the package is loaded."""

    def __init__(self, folder, start="2040-01-02 07:00Z"):
        self._folder, self.environment = folder, {"PYTHONPATH": str(folder)}
        self.set(start)
        install_plugin(folder, _PACKAGE, {"pay": "my_nodes:PAY"})

    def set(self, text):
        (new := self._folder / "clock.new").write_text(str(moment(text) - time.time()))
        new.replace(self._folder / "clock")
