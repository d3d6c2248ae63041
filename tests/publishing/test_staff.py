"""A staff key looks after one workflow's conversations, and can do nothing else."""

import pytest

from tests.support.refunds import REFUND, refunding
from tests.support.replies import call
from tests.support.servers import ON_BOTH_DATABASES
from tests.support.site import Answer, Site

SUM = call("calculator", expression="6*7")
ASKS_THE_OWNER = {"require_approval": ["calculator"], "approver": "owner"}


@pytest.fixture
def staff_key(server, put):
    return server.api.post("/keys", json={"name": "Maria", "workflow_id": "helper", "role": "staff"}).json()


@pytest.fixture
def staff(client_for, staff_key):
    return client_for("/api/v1", {"authorization": f"Bearer {staff_key['key']}"})


def decide(client, run, decision="approve", **more):
    body = {"approval_id": [*run["approvals"], *run["questions"]][0]["id"], "decision": decision, **more}
    return client.post(f"/runs/{run['run_id']}/decisions?wait=true", json=body)


def first_event(client, path):
    with client.stream("GET", path) as stream:
        return next(stream.iter_lines())


def test_staff_decide_under_their_own_name(server, provider, put, staff):
    put(**ASKS_THE_OWNER)
    provider.script(SUM)
    decided = decide(staff, server.send(user="7"), by="owner").json()
    assert decided["status"] == "completed"
    assert [each["by"] for each in decided["decisions"]] == ["Maria"]
    assert staff.get("/me").json() == {
        "role": "staff",
        "name": "Maria",
        "workflow_id": "helper",
        "workflow_name": "helper",
    }


def test_staff_reply_and_give_back_under_their_own_name(server, staff):
    server.send(user="7")
    path, upload = "/workflows/helper/conversation", staff.post("/uploads?name=label.txt", content=b"To us").json()
    reply = {"user": "7", "text": "Send it back.", "files": [upload["id"]]}
    assert staff.post(f"{path}/replies", json=reply | {"author": "owner"}).status_code == 422
    owners_upload = server.api.post("/uploads?name=secret.txt", content=b"private").json()
    assert staff.post(f"{path}/replies", json=reply | {"files": [owners_upload["id"]]}).status_code == 422
    sent = staff.post(f"{path}/replies", json=reply).json()
    assert sent["author"] == "Maria"
    assert staff.get(f"/runs/{sent['run_id']}/files?path=label.txt").text == "To us"
    [entry] = staff.get("/inbox").json()["conversations"]
    assert entry["needs"] == ["handover"]
    assert entry["handover"]["taken_by"] == "Maria"
    staff.delete(f"{path}/handover?user=7").raise_for_status()
    assert staff.get(f"{path}?user=7").json()[-1]["author"] == "Maria"
    assert staff.get("/inbox").json()["count"] == 0


def test_staff_change_neither_the_workflow_nor_a_call(server, provider, staff):
    with Site() as shop:
        shop.pages["/refunds"] = Answer("paid")
        server.put(refunding(provider, shop, require_approval=[]))
        before = server.api.get("/workflows/helper").json()
        provider.script(REFUND)
        run = server.send(user="visitor-1")
        assert "read_only" in run["approvals"][0]["choices"]
        assert decide(staff, run, remember="read_only").status_code == 403
        assert decide(staff, run, remember="always").status_code == 403
        assert decide(staff, run, "edit", args={"method": "POST", "path": "/payouts"}).status_code == 403
        assert server.api.get("/workflows/helper").json() == before
        assert decide(staff, run, "reject", reason="Too late").json()["status"] == "completed"
        assert shop.visits == []


def test_staff_do_not_answer_in_anybodys_place(server, provider, put, staff):
    put(enable_questions=True)
    provider.script(call("ask_user", question="Which card?"))
    run = server.send()
    assert staff.get("/inbox").json() == {"count": 0, "conversations": []}
    assert decide(staff, run, "answer", text="Mine").status_code == 403
    assert server.run(run)["status"] == "waiting"


@pytest.mark.parametrize("user", ["local", "7"])
def test_staff_do_not_confirm_a_call_in_its_users_place(server, provider, put, staff, user):
    put(require_approval=["calculator"], approver="user")
    provider.script(SUM)
    run = server.send(user=user)
    assert decide(staff, run).status_code == 403
    assert server.run(run)["status"] == "waiting"


@ON_BOTH_DATABASES
def test_staff_learn_nothing_of_another_workflow(server, provider, put, staff):
    server.put(put(**ASKS_THE_OWNER) | {"id": "other"})
    provider.script(SUM, SUM)
    server.send("Ours", user="7")
    version = first_event(staff, "/inbox/changes")
    theirs = server.api.post("/workflows/other/runs?wait=true", json={"text": "Theirs", "user": "7"}).json()

    assert server.api.get("/inbox").json()["count"] == 2
    inbox = staff.get("/inbox").json()
    assert inbox["count"] == 1
    assert [each["text"] for each in inbox["conversations"]] == ["Ours"]
    assert first_event(staff, "/inbox/changes") == version
    of_run = [f"/runs/{theirs['run_id']}{path}" for path in ("", "/events", "/files?path=a", "/file-text?path=a")]
    of_workflow = [
        f"/workflows/other/conversation{path}?user=7" for path in ("", "s", "/needs", "/changes", "/handover")
    ]
    for path in (*of_run, *of_workflow, f"/inbox?after={theirs['run_id']}"):
        assert staff.get(path).status_code == 404, path
    assert staff.delete(f"/runs/{theirs['run_id']}/review").status_code == 404
    assert decide(staff, theirs).status_code == 404
    assert staff.post("/workflows/other/conversation/replies", json={"user": "7", "text": "Hi"}).status_code == 404
    assert staff.delete("/workflows/other/conversation/handover?user=7").status_code == 404


def test_staff_see_who_wrote_through_a_key_and_dismiss_their_bad_rating(server, holder, staff):
    shop, claims = holder(), {"sub": "c-7", "name": "Ann"}
    run = shop.post("/workflows/helper/runs?wait=true", json={"text": "hi", "claims": claims}).json()
    shop.post(f"/runs/{run['run_id']}/feedback", json={"rating": "down"})
    customer = {"name": "Ann", "is_verified": True, "claims": claims, "is_guest": False, "key_name": "Shop"}
    [entry] = staff.get("/inbox").json()["conversations"]
    assert entry["needs"] == ["rating"]
    assert entry["customer"] == customer
    assert [each["customer"] for each in staff.get("/workflows/helper/conversations").json()] == [customer]
    assert staff.delete(f"/runs/{run['run_id']}/review").status_code == 204
    assert staff.get("/inbox").json()["count"] == 0


@pytest.mark.parametrize("path", ["/inbox/changes", "/workflows/helper/conversation/changes"])
def test_revoking_a_staff_key_ends_its_streams(server, staff, staff_key, path):
    with staff.stream("GET", path) as stream:
        lines = stream.iter_lines()
        assert next(lines).startswith("data: ")
        server.api.delete(f"/keys/{staff_key['id']}").raise_for_status()
        assert [line for line in lines if line.startswith("data")] == []
    assert staff.get("/me").status_code == 401
