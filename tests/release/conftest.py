import pytest

from tests.release import snapshots
from tests.release.installation import Installation


class Upgraded(Installation):
    """This checkout's server, on the data that the release wrote."""

    def start(self):
        self.recorded = snapshots.load("postgres" if self.database_url else "sqlite")
        snapshots.restore(self.recorded, self.home, self.database_url)
        super().start()
        # Read before any test can change them.
        self.answers = {path: self.read(path) for path in self.recorded["answers"]}

    def latest_run(self, workflow_id):
        return self.server.run(self.read(f"/runs?workflow={workflow_id}")[0])

    def request_to(self, name):
        return self.provider.sent_to(f"You are {name}.")[-1]

    def script(self, name, *replies):
        self.provider.script(*replies, to=f"You are {name}.")

    def ledger(self, order):
        """What the stranger's tools have done about this order since the upgrade."""
        entries = (self.folder / "ledger.txt").read_text().splitlines()
        return [entry for entry in entries if entry.endswith(order)]


def serve(folder, database_url=""):
    with Upgraded(folder, database_url) as upgraded:
        upgraded.start()
        yield upgraded
    assert (upgraded.provider.refusals, upgraded.telegram.violations) == ([], [])


@pytest.fixture(scope="session")
def on_sqlite(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def on_postgres(tmp_path_factory, postgres):
    yield from serve(tmp_path_factory.mktemp("release"), postgres.new_database())


@pytest.fixture(params=["on_sqlite", "on_postgres"])
def upgraded(request):
    return request.getfixturevalue(request.param)
