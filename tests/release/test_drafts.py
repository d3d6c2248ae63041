"""Workflows from before there were drafts are live as they were, with their versions."""

import json
from copy import deepcopy

import pytest

from tests.release import snapshots
from tests.release.installation import Installation
from tests.support.drafts import Drafting, prompt_of

EARLIER = "You are the earlier version."


def test_every_stored_workflow_is_live_and_has_no_draft(upgraded):
    for listed in upgraded.read("/workflows"):
        drafting = Drafting(upgraded.server, listed["id"])
        assert not listed["has_draft"]
        assert drafting.draft() == drafting.live()


def with_an_earlier_version(recorded):
    """The recording has none, so one is added as that release stored them."""
    document = deepcopy(recorded["answers"]["/workflows/public"])
    next(node for node in document["nodes"] if node["id"] == "agent")["config"]["system_prompt"] = EARLIER
    columns = "workflow_history (workflow_id, revision, saved_at, kept_at, document)"
    row = f"{columns} VALUES ('public', 'earlier', 1, 2, '{json.dumps(document)}');"
    if recorded["postgres"]:
        recorded["postgres"] += f"INSERT INTO public.{row}"
    else:
        recorded["sqlite"]["deepnode.db"] += f"INSERT INTO {row}"
    return recorded


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_a_version_that_the_second_release_kept_can_go_live(request, tmp_path, database):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else ""
    recorded = with_an_earlier_version(snapshots.load(database, snapshots.SECOND_RELEASE))
    with Installation(tmp_path, url) as installation:
        snapshots.restore(recorded, installation.home, url)
        installation.start()
        drafting = Drafting(installation.server, "public")
        assert drafting.live() == recorded["answers"]["/workflows/public"]
        assert list(drafting.versions()) == ["earlier"]
        drafting.release(revision="earlier").raise_for_status()
        assert prompt_of(drafting.live()) == EARLIER
