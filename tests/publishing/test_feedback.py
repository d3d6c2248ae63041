"""A reader rates an answer, on each way in."""

import pytest

from tests.support.replies import call
from tests.support.servers import ON_BOTH_DATABASES


def rate(client, run_id, rating, **more):
    return client.post(f"/runs/{run_id}/feedback", json={"rating": rating, **more})


def rated(server, rating, **params):
    return [run["run_id"] for run in server.api.get("/runs", params={"rating": rating, **params}).json()]


def inbox_count(server):
    return server.api.get("/inbox?limit=0").json()["count"]


@ON_BOTH_DATABASES
def test_runs_are_found_by_their_rating(server, put):
    first, second, third, _ = (server.send(text)["run_id"] for text in ("apple", "pear", "plum", "fig"))
    for run_id, rating in ((first, "down"), (second, "up"), (third, "down")):
        assert rate(server.api, run_id, rating).status_code == 204
    assert rated(server, "down") == [third, first]
    assert rated(server, "up", workflow="helper") == [second]
    assert rated(server, "down", before=third) == [first]
    assert rated(server, "down", search="plum", status="completed") == [third]
    assert rated(server, "down", workflow="another") == []


@ON_BOTH_DATABASES
def test_a_bad_rating_is_one_item_until_it_is_dismissed(server, put):
    run_id = server.send()["run_id"]
    for rating, count in (("down", 1), ("down", 1), ("up", 0), ("down", 1), (None, 0), ("down", 1)):
        rate(server.api, run_id, rating).raise_for_status()
        assert inbox_count(server) == count
    server.api.delete(f"/runs/{run_id}/review").raise_for_status()
    for rating in ("down", "up", None, "down"):
        rate(server.api, run_id, rating).raise_for_status()
        assert inbox_count(server) == 0
    assert rated(server, "down") == [run_id]


@ON_BOTH_DATABASES
def test_a_comment_stays_with_its_rating(server, put):
    run = server.send()
    for given, kept in (
        ({"rating": "down", "comment": " Wrong\x00 size "}, {"rating": "down", "comment": "Wrong\x00 size"}),
        ({"rating": "down"}, {"rating": "down", "comment": "Wrong\x00 size"}),
        ({"rating": "up"}, {"rating": "up", "comment": ""}),
        ({"rating": None}, None),
    ):
        rate(server.api, run["run_id"], **given).raise_for_status()
        assert server.run(run)["view"]["feedback"] == kept


def test_a_visitor_rates_only_their_own_turn_and_sees_it_there(server, put, visitor):
    put(public=True)
    own, other = visitor(), visitor()
    run_id = own.post("/messages", json={"text": "hi"}).json()["id"]
    server.runs(1)
    [mark] = own.get("/conversation").json()["marks"]
    assert rate(other, run_id, "up").status_code == 404
    assert rate(own, run_id, "down", comment="Too slow").status_code == 204
    [turn] = own.get("/conversation", params={"seen": mark}).json()["turns"]
    assert turn["feedback"] == {"rating": "down", "comment": "Too slow"}


def test_a_key_rates_only_its_own_runs(server, holder):
    own, other = holder(), holder()
    run_id = own.post("/workflows/helper/runs?wait=true", json={"text": "hi"}).json()["run_id"]
    assert rate(other, run_id, "up").status_code == 404
    assert rate(own, run_id, "down").status_code == 204
    assert rated(server, "down") == [run_id]


@pytest.mark.parametrize("body", [{}, {"rating": "meh"}, {"rating": "up", "comment": "x" * 2001}])
def test_bad_feedback_is_refused(server, put, body):
    assert server.api.post(f"/runs/{server.send()['run_id']}/feedback", json=body).status_code == 422


def test_a_run_is_rated_only_once_it_has_ended(server, provider, put):
    put(require_approval=["calculator"])
    provider.script(call("calculator", expression="1"))
    assert rate(server.api, server.send()["run_id"], "down").status_code == 409
