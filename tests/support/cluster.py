"""A real `deepnode serve --no-worker` with real workers, which a test can signal and kill."""

import json
import os
from contextlib import ExitStack

from tests.support.forking import start_module
from tests.support.paying import PAYING_TOOL
from tests.support.server import Server, install_plugin
from tests.support.servers import wait_until


def logged(log, **wanted):
    """The log's entries that have these fields."""
    entries = [json.loads(line) for line in log.read_text().splitlines(keepends=True) if line.endswith("}\n")]
    return [entry for entry in entries if wanted.items() <= entry.items()]


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.workers = folder, []
        install_plugin(folder, PAYING_TOOL, {"pay": "my_nodes:PAY"})
        (folder / "paid.log").touch()
        self.server = self.add_server()

    def add_server(self):
        server = Server(self.folder, flags=["--no-worker"])
        server.environment["PYTHONPATH"] = str(self.folder)
        return self.enter_context(server)

    def add_workers(self, count, *flags):
        """Each has a data directory of its own, as on another machine."""
        for number in range(len(self.workers), len(self.workers) + count):
            log = self.folder / f"worker-{number}.log"
            own = {"PYTHONPATH": str(self.folder), "DEEPNODE_HOME": str(self.folder / f"home-{number}")}
            with log.open("w") as output:
                worker = start_module(
                    ["deepnode", "worker", *flags], cwd=self.folder, env=os.environ | own, stderr=output
                )
            worker.log = log
            self.callback(self._end, worker)
            self.workers.append(worker)
        wait_until(lambda: all(logged(worker.log, message="Worker started") for worker in self.workers))
        return self.workers[-count:]

    def _end(self, worker):
        worker.kill()
        worker.wait()
        assert "Traceback" not in worker.log.read_text(), worker.log.read_text()

    def paid(self):
        return (self.folder / "paid.log").read_text().split()
