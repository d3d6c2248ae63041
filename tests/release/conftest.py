import pytest

from tests.release import snapshots
from tests.release.installation import Installation
from tests.release.snapshots import FIRST_RELEASE, SECOND_RELEASE


class Upgraded(Installation):
    """This checkout's server, on the data that a release wrote."""

    def start_on(self, release):
        self.recorded = snapshots.load("postgres" if self.database_url else "sqlite", release)
        snapshots.restore(self.recorded, self.home, self.database_url)
        self.telegram.files |= {name: text.encode() for name, text in self.recorded.get("telegram_files", {}).items()}
        # Telegram never gives an id twice, and a message with a recorded one would count as a repeat.
        while self.telegram.next_message_id() < 1000:
            pass
        self.start()
        # Read before any test can change them.
        self.answers = {path: self.read(path) for path in self.recorded["answers"]}

    def latest_run(self, workflow_id):
        return self.server.run(self.read(f"/runs?workflow={workflow_id}")[0])

    def run_labelled(self, label):
        """A run of the second release as it is now, once it has ended or waits."""
        return self.server.run({"run_id": self.recorded["runs"][label]})

    def request_to(self, name):
        return self.provider.sent_to(f"You are {name}.")[-1]

    def ledger(self, order):
        """What the stranger's tools have done about this order since the upgrade."""
        ledger = self.folder / "ledger.txt"
        entries = ledger.read_text().splitlines() if ledger.exists() else []
        return [entry for entry in entries if entry.endswith(order)]


def serve(release, folder, database_url=""):
    with Upgraded(folder, database_url) as upgraded:
        upgraded.start_on(release)
        yield upgraded
    assert upgraded.provider.refusals == []
    assert upgraded.telegram.violations == []


@pytest.fixture(scope="session")
def on_sqlite(tmp_path_factory):
    yield from serve(FIRST_RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def on_postgres(tmp_path_factory, postgres):
    yield from serve(FIRST_RELEASE, tmp_path_factory.mktemp("release"), postgres.new_database())


@pytest.fixture(scope="session")
def second_on_sqlite(tmp_path_factory):
    yield from serve(SECOND_RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def second_on_postgres(tmp_path_factory, postgres):
    yield from serve(SECOND_RELEASE, tmp_path_factory.mktemp("release"), postgres.new_database())


@pytest.fixture(params=["on_sqlite", "on_postgres", "second_on_sqlite", "second_on_postgres"])
def upgraded(request):
    """On the data of each release, in each database."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["on_sqlite", "on_postgres"])
def first(request):
    """On the data of the first release, in each database."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["second_on_sqlite", "second_on_postgres"])
def second(request):
    """On the data of the second release, in each database."""
    return request.getfixturevalue(request.param)
