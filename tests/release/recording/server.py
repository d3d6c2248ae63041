"""Uses a release as people do, kills its server, and records what it stored and what it answered."""

import sys
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urlencode

from tests.release import snapshots
from tests.release.installation import Installation
from tests.release.recording import endings, first_features, second_features
from tests.release.recording.saving import save
from tests.support.servers import postgres_server


def paths_to_read(site):
    for name in [each["id"] for each in site.read("/workflows")]:
        yield from (f"/workflows/{name}", f"/workflows/{name}/conversations", f"/runs?workflow={name}")
        for summary in site.read(f"/runs?workflow={name}"):
            # The events of a queued run do not end.
            if summary["status"] != "queued":
                yield from paths_of_run(site, site.server.run(summary))


def paths_of_run(site, run):
    path = f"/runs/{run['run_id']}"
    speaker = urlencode({name: run[name] for name in ("user", "chat") if run[name]})
    yield from (path, f"{path}/events")
    yield from (f"/workflows/{run['workflow_id']}/conversation{part}?{speaker}" for part in ("", "/memory"))
    yield from (f"{path}/files?path={file['path']}" for file in run["attachments"])
    for node, result in run["nodes"].items():
        yield from (f"{path}/files?node={node}&path={file['path']}" for file in result["files"])
    calls = [event["call_id"] for _, event in site.server.events(run) if event["type"] == "model_started"]
    yield from (f"{path}/requests/{call_id}" for call_id in calls[-1:])


def read_all(site, paths):
    return {path: site.read(path) for path in paths}


def use_first_release(site):
    site.start()
    first_features.leave_at_rest(site)
    answers = read_all(site, paths_to_read(site))
    first_features.start_bot(site)
    asked = first_features.leave_under_way(site)
    return {"answers": answers | read_all(site, ["/credentials", "/workflows"]), "asked": asked}


def use_second_release(site):
    second_features.stop_the_clock_of_schedules(site)
    site.start()
    first_features.leave_at_rest(site)
    seen = second_features.leave_at_rest(site)
    runs = seen.pop("runs") | endings.end_runs_in_every_way(site)
    answers = read_all(site, [*paths_to_read(site), *second_features.paths_to_read(site)])
    runs |= second_features.leave_under_way(site)
    asked = first_features.leave_under_way(site)
    answers |= read_all(site, ["/credentials", "/workflows", "/keys", "/approvals", "/questions"])
    for credential in answers["/credentials"]:
        if credential["sent_to"] == site.telegram.url:
            del credential["sent_to"]  # It comes from the environment, and its port differs in each test.
    return seen | {"answers": answers, "asked": asked, "runs": {label: run["run_id"] for label, run in runs.items()}}


USES = {snapshots.FIRST_RELEASE: use_first_release, snapshots.SECOND_RELEASE: use_second_release}


def record(release, name, database_url=""):
    with Installation(Path(mkdtemp()), database_url) as site:
        seen = USES[release](site)
        site.server.kill()
        save(release, name, snapshots.take(site.home, database_url) | seen)


record(sys.argv[1], "sqlite")
with postgres_server() as postgres:
    record(sys.argv[1], "postgres", postgres.new_database())
