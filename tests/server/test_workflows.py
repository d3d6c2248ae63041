import json

import yaml

from tests.support.nodes import model_config, workflow
from tests.support.servers import ON_BOTH_DATABASES


@ON_BOTH_DATABASES
def test_a_workflow_is_kept_as_it_was_sent_until_it_is_deleted(server, provider):
    document = workflow(model_config(provider), {"enable_todos": True}, name="Helper")
    server.put(document)
    server.restart()
    assert server.api.get("/workflows/helper").json() == document
    assert [(each["id"], each["name"]) for each in server.api.get("/workflows").json()] == [("helper", "Helper")]
    assert server.api.delete("/workflows/helper").status_code == 204
    assert server.api.get("/workflows/helper").status_code == 404


@ON_BOTH_DATABASES
def test_a_save_never_overwrites_a_revision_that_it_has_not_seen(server, provider):
    def save(name, **headers):
        return server.api.put("/workflows/helper", json=workflow(model_config(provider), name=name), headers=headers)

    first = save("first", **{"if-none-match": "*"}).headers["etag"]
    assert save("second", **{"if-match": first}).status_code == 200
    assert [
        save("late", **{name: value}).status_code for name, value in (("if-match", first), ("if-none-match", "*"))
    ] == [412, 412]
    assert server.api.get("/workflows/helper").json()["name"] == "second"


def test_an_unfinished_workflow_is_saved_and_refused_to_run(server):
    document = workflow({"model": "a-model"}, {"enable_todo": True}, ["calculator"])
    del document["edges"][1]
    server.put(document)
    refused = server.api.post("/workflows/helper/runs", json={"text": "hi"})
    problems = refused.json()["problems"]
    assert (refused.status_code, [(each["node"], each["setting"]) for each in problems]) == (
        422,
        [("agent", "enable_todo"), ("agent", None)],
    )
    assert server.api.post("/workflow-checks", json=document).json() == {
        "problems": problems,
        "warnings": [],
        "tools": {"agent": ["read_file"], "calculator": ["calculator"]},
        "arguments": {},
        "terms": [],
    }
    assert server.api.get("/runs").json() == []
    (no_key,) = server.api.post("/workflow-checks", json=workflow({"model": "gpt-4o"})).json()["problems"]
    assert (no_key["node"], no_key["setting"], no_key["code"]) == ("model", "credential", "no_key")


def test_what_cannot_be_drawn_is_refused_and_the_stored_workflow_stays(server, provider):
    document = workflow(model_config(provider))
    server.put(document)
    broken = {
        b'{"format": 1,': (422, "not valid JSON"),
        b"[]": (422, "is an object"),
        json.dumps({**document, "id": "other"}).encode(): (422, "Make them the same"),
        json.dumps({**document, "nodes": document["nodes"][1:]}).encode(): (422, "there is no node 'chat'"),
        json.dumps({**document, "format": 2}).encode(): (422, "Upgrade deepnode"),
        b" " * (5 * 1024 * 1024 + 1): (413, "limit of 5 MB"),
    }
    for body, (status, message) in broken.items():
        reply = server.api.put("/workflows/helper", content=body, headers={"content-type": "application/json"})
        assert reply.status_code == status
        assert message in reply.json()["detail"]
    assert server.api.get("/workflows/helper").json() == document


def test_an_import_reads_a_file_as_people_save_it(server):
    typed = yaml.dump(workflow({"model": "m"}, {"enable_todos": "True", "filesystem_backend": "Store "}))
    imported = server.api.post("/workflow-imports", content=typed.replace("\n", "\r\n").encode("utf-16")).json()
    assert imported["nodes"][2]["config"] == {"enable_todos": True, "filesystem_backend": "store"}
    assert server.api.get("/workflows").json() == []


def test_a_new_key_goes_to_the_address_that_the_environment_names(server, provider):
    server.restart(OPENAI_BASE_URL=provider.url)
    key = {"provider": "openai", "secret": "sk-for-the-gateway"}
    assert server.api.get("/providers").json()[0]["url"] == provider.url
    assert "gpt-4o" in server.api.post("/connection-tests", json=key).json()
    assert server.api.put("/credentials/work", json=key).json()["base_url"] == provider.url
    checkup = server.api.post("/model-checks", json={"model": "gpt-4o", "credential": "work"}).json()
    assert (checkup["findings"][0]["status"], provider.last.headers["authorization"]) == (
        "ok",
        "Bearer sk-for-the-gateway",
    )
