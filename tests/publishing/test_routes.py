"""Every route, for a stranger, each role of key, and a visitor who is signed in or not."""

import re

from deepnode.server.app import app
from tests.support.identity import add_secret, signed, with_sign_in
from tests.support.replies import call
from tests.support.servers import wait_until

OPEN = {"GET /", "GET /assets", "GET /c/_/assets", "GET /api/v1/health", "GET /api/v1/ready"}
PAGE = {"GET /c/{workflow}", "GET /c/{workflow}/embed.js"}
OWN_SECRET = {"POST /hooks/{workflow}/{node}", "POST /telegram/{bot_id}", "GET /v1/files/{signer}/{run}"}
FOR_VISITORS = {
    "GET /c/{workflow}/conversation",
    "DELETE /c/{workflow}/conversation",
    "GET /c/{workflow}/changes",
    "POST /c/{workflow}/messages",
    "GET /c/{workflow}/runs/{id}/text",
    "POST /c/{workflow}/runs/{id}/decisions",
    "POST /c/{workflow}/runs/{id}/stop",
    "POST /c/{workflow}/runs/{id}/retry",
    "POST /c/{workflow}/handover",
    "POST /c/{workflow}/runs/{id}/feedback",
    "GET /c/{workflow}/runs/{id}/files",
}
FOR_KEYS = {
    "GET /v1/models",
    "GET /v1/models/{id}",
    "POST /v1/chat/completions",
    "POST /v1/responses",
    "POST /mcp",
    "POST /api/v1/uploads",
    "POST /api/v1/workflows/{id}/runs",
    "POST /api/v1/workflows/{id}/conversation/commands",
    "GET /api/v1/runs/{id}",
    "GET /api/v1/runs/{id}/events",
    "GET /api/v1/runs/{id}/files",
    "GET /api/v1/runs/{id}/file-text",
    "GET /api/v1/runs/{id}/replies",
    "POST /api/v1/runs/{id}/stop",
    "POST /api/v1/runs/{id}/decisions",
    "POST /api/v1/runs/{id}/answers",
    "POST /api/v1/runs/{id}/feedback",
}
FOR_STAFF = {
    "GET /api/v1/me",
    "GET /api/v1/inbox",
    "GET /api/v1/inbox/changes",
    "POST /api/v1/uploads",
    "GET /api/v1/workflows/{id}/conversations",
    "GET /api/v1/workflows/{id}/conversation",
    "GET /api/v1/workflows/{id}/conversation/needs",
    "GET /api/v1/workflows/{id}/conversation/changes",
    "GET /api/v1/workflows/{id}/conversation/handover",
    "DELETE /api/v1/workflows/{id}/conversation/handover",
    "POST /api/v1/workflows/{id}/conversation/replies",
    "GET /api/v1/runs/{id}",
    "GET /api/v1/runs/{id}/earlier",
    "GET /api/v1/runs/{id}/events",
    "GET /api/v1/runs/{id}/files",
    "GET /api/v1/runs/{id}/file-text",
    "POST /api/v1/runs/{id}/decisions",
    "DELETE /api/v1/runs/{id}/review",
}


def all_routes(routes, prefix=""):
    for route in routes:
        if hasattr(route, "original_router"):
            yield from all_routes(route.original_router.routes, prefix + route.include_context.prefix)
        else:
            yield from (f"{method} {prefix}{route.path}" for method in getattr(route, "methods", {"GET"}) - {"HEAD"})


def test_each_route_is_declared_here_or_is_in_the_reference():
    routes, declared = set(all_routes(app.routes)), OPEN | PAGE | OWN_SECRET | FOR_VISITORS | FOR_KEYS | FOR_STAFF
    documented = {f"{method.upper()} {path}" for path, methods in app.openapi()["paths"].items() for method in methods}
    # A route is one of the above, or the owner's and in the reference.
    assert routes - declared - documented == {"GET /api/v1/openapi.json"}
    assert (declared | documented) - routes <= {"GET /assets", "GET /c/_/assets"}


def test_each_route_lets_in_only_those_it_is_for(server, put, client_for, visitor):
    def key_of(role):
        key = server.api.post("/keys", json={"name": role, "workflow_id": "helper", "role": role}).json()
        return {"authorization": f"Bearer {key['key']}"}

    add_secret(server)
    server.put(with_sign_in(put()))
    routes = set(all_routes(app.routes))
    callers = {
        "stranger": ({}, set()),
        "member key": (key_of("member"), FOR_KEYS),
        "guest key": (key_of("guest"), FOR_KEYS),
        "staff key": (key_of("staff"), FOR_STAFF),
        "visitor": ({"x-visitor": visitor().headers["x-visitor"]}, FOR_VISITORS),
        "signed-in visitor": (signed("ann-7"), FOR_VISITORS),
        # The page lets them in by their token alone.
        "signed-in user of a guest key": (key_of("guest") | signed("ann-7"), FOR_KEYS | FOR_VISITORS),
    }
    for name, (headers, own) in callers.items():
        client, admitted = client_for("", headers), set()
        for route in routes | {"GET /anything-else", "POST /", "GET /hooks/{workflow}/{node}"}:
            method, path = re.sub(r"{\w+}", "helper", route).replace("/assets", "/assets/a.js").split()
            with client.stream(method, path) as answer:  # Some streams never end.
                refusal = answer.read().decode() if answer.is_error else ""
            admitted |= set() if answer.status_code == 401 or "key can only" in refusal else {route}
        assert admitted == (OPEN | PAGE | OWN_SECRET | own) & routes, name


def test_two_keys_see_nothing_of_each_other_or_of_the_owner(server, provider, put, holder):
    server.put(put(enable_filesystem=True, filesystem_backend="store") | {"id": "other"})
    first, second = holder(), holder()
    upload = first.post("/uploads?name=a.txt", content=b"private").json()["id"]
    provider.script(call("write_file", file_path="/b.txt", content="private"))
    sent, same_key = {"text": "first's secret", "user": "local", "files": [upload]}, {"idempotency-key": "1"}
    run = first.post("/workflows/helper/runs?wait=true", json=sent, headers=same_key).json()
    assert first.get(f"/runs/{run['run_id']}/files?node=agent&path=/b.txt").text == "private"

    for run_id in (run["run_id"], server.send()["run_id"]):
        paths = ("", "/events", "/files?path=a.txt", "/file-text?node=agent&path=/b.txt")
        assert {second.get(f"/runs/{run_id}{path}").status_code for path in paths} == {404}
        assert {second.post(f"/runs/{run_id}/{path}").status_code for path in ("stop", "decisions", "answers")} == {404}
        assert second.post("/workflows/helper/runs", json={"text": "hi", "replaces": run_id}).status_code == 404
    assert second.post("/workflows/helper/runs", json=sent).status_code == 422
    assert second.post("/workflows/other/runs", json={"text": "hi"}).status_code == 404
    for user in ("local", run["user"]):
        provider.script(call("read_file", file_path="/b.txt"))
        second.post(
            "/workflows/helper/runs?wait=true",
            json={"text": "hi", "user": user},
            headers={"idempotency-key": f"{len(user) // 5}"},
        )
        assert provider.last.texts("user") == ["hi"]
        assert "private" not in provider.last.text


def test_a_key_decides_its_users_calls_and_never_the_owners(server, provider, put, holder):
    client = holder()
    for approver, status in (("user", 200), ("owner", 403)):
        put(require_approval=["calculator"], approver=approver)
        provider.script(call("calculator", expression="1"))
        run = client.post("/workflows/helper/runs?wait=true", json={"text": "hi"}).json()
        decision = {"approval_id": run["approvals"][0]["id"], "decision": "approve", "by": "owner"}
        assert client.post(f"/runs/{run['run_id']}/decisions?wait=true", json=decision).status_code == status
    assert [[each["by"] for each in run["decisions"]] for run in server.runs()] == [["the key 'Shop'"], []]


def test_a_key_is_stored_hashed_and_ends_with_its_workflow(server, put, key, client_for, home):
    client = client_for("/v1", {"authorization": f"Bearer {key['key']}"})
    assert key["key"] not in server.api.get("/keys").text
    assert client.get("/models").status_code == 200
    assert not any(key["key"].encode() in file.read_bytes() for file in (*home.glob("*.db*"), server.log))
    server.api.delete("/workflows/helper")
    put()
    assert (server.api.get("/keys").json(), client.get("/models").status_code) == ([], 401)


def test_two_visitors_see_nothing_of_each_other(server, provider, put, visitor):
    put(public=True, enable_filesystem=True)
    first, second = visitor(), visitor()
    provider.script(call("write_file", file_path="/a.txt", content="private"), "See [it](/a.txt).")
    sent = {"text": "first's secret", "files": [{"name": "b.txt", "content": "aGk="}]}
    run_id = first.post("/messages", json=sent, headers={"idempotency-key": "1"}).json()["id"]
    wait_until(lambda: first.get("/conversation").json()["turns"][0]["files"])
    assert first.get(f"/runs/{run_id}/files?path=/a.txt").text == "private"
    assert {second.get(f"/runs/{run_id}/{path}").status_code for path in ("text", "files?path=/a.txt")} == {404}
    assert {
        second.post(f"/runs/{run_id}/{path}", json={"id": "1", "decision": "approve"}).status_code
        for path in ("stop", "decisions")
    } == {404}
    assert second.post("/messages", json={"text": "hi"}, headers={"idempotency-key": "1"}).json()["id"] != run_id
    server.runs(2)
    assert (provider.last.texts("user"), len(second.get("/conversation").json()["turns"])) == (["hi"], 1)
    assert first.headers["x-visitor"] not in server.api.get("/runs").text
