"""A signed token says who a guest is, on the page and with a key."""

import base64
import hashlib
import hmac
import json
import re
import time
from urllib.parse import urlencode

import pytest

from deepnode.publishing.signed_links import _signature
from tests.support.identity import SECRET, add_secret, signed, token, with_sign_in
from tests.support.nodes import model_config, workflow
from tests.support.replies import Reply, call
from tests.support.servers import wait_until

PROMPT = "{{ user.claims.sub | default('nobody') }}, {{ user.name }}, {{ user.is_guest }}"
HELLO = {"model": "helper", "messages": [{"role": "user", "content": "hi"}]}


@pytest.fixture
def publish(server, provider):
    add_secret(server)

    def save(id="helper", **chat):
        agent = {"conversation_memory": True, "enable_filesystem": True, "system_prompt": PROMPT}
        server.put(with_sign_in(workflow(model_config(provider), agent), **chat) | {"id": id})

    save()
    return save


@pytest.fixture
def with_key(server, client_for, publish):
    key = server.api.post("/keys", json={"name": "App", "workflow_id": "helper", "role": "guest"}).json()

    def make(headers):
        return client_for("", {"authorization": f"Bearer {key['key']}", **headers})

    make.key = key
    return make


def say(page, text="hi"):
    run_id = page.post("/messages", json={"text": text}).raise_for_status().json()["id"]
    wait_until(lambda: page.get("/conversation").json()["turns"][-1]["ending"])
    return run_id


def by_hand(header, claims, secret=SECRET):
    """For what no library would sign."""
    text = b".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in (header, claims))
    signature = hmac.digest(secret.encode(), text, "sha256") if secret else b""
    return (text + b"." + base64.urlsafe_b64encode(signature).rstrip(b"=")).decode()


def bad_tokens():
    hs256, later = {"alg": "HS256"}, int(time.time()) + 3600
    good, others = token("ann").split("."), token("bob").split(".")
    yield "has expired", token("ann", exp=int(time.time()) - 1)
    yield "another secret", token("ann", secret="x" * 64)
    yield "another secret", ".".join([good[0], others[1], good[2]])
    yield "HS256", by_hand({"alg": "none"}, {"sub": "ann", "exp": later}, secret="")
    yield "HS256", token("ann", algorithm="HS512")
    yield "no 'sub'", token(None)
    yield "no 'exp'", token("ann", exp=None)
    yield "milliseconds", token("ann", exp=later * 1000)
    yield "not valid yet", token("ann", nbf=later)
    yield "characters", token("ann", notes="x" * 8000)
    yield from (("'sub' has to be", token(sub)) for sub in ("", " ", True, 1.5, ["ann"], "a\x00b", "x" * 151))
    yield from (("HS256", by_hand(hs256, {"sub": "ann", "exp": exp})) for exp in (float("inf"), "soon", [1]))
    yield from (("HS256", text) for text in ("", "ann", "a.b.c", by_hand(hs256, ["ann"])))


def test_a_bad_token_is_refused_and_never_counts_as_anonymous(server, with_key, visitor):
    page, app = visitor(), with_key({})
    for cause, bad in bad_tokens():
        headers = {"x-deepnode-identity": bad}
        refusals = [
            page.post("/messages", json={"text": "hi"}, headers=headers),
            page.get("/conversation", headers=headers),
            app.post("/api/v1/workflows/helper/runs", json={"text": "hi"}, headers=headers),
            app.post("/v1/chat/completions", json=HELLO, headers=headers),
        ]
        for refusal in refusals:
            assert refusal.status_code == 401, bad
            assert cause in refusal.text, bad
    assert server.runs() == []


def test_the_conversation_follows_its_subject_to_any_device(server, provider, publish, visitor, home):
    phone, laptop, bobs = visitor(), visitor(), visitor()
    phone.headers.update(signed(7, name="Ann"))
    laptop.headers.update(signed("7", name="Ann", aud="shop", iat=int(time.time()) + 30))
    bobs.headers.update({"x-visitor": phone.headers["x-visitor"], **signed("bob")})
    run_id = say(phone, "first")
    say(laptop, "second")
    assert provider.last.system.startswith("7, Ann, True")
    assert provider.last.texts("user") == ["first", "second"]

    assert bobs.get("/conversation").json()["turns"] == []
    assert bobs.post(f"/runs/{run_id}/stop").status_code == 404
    used_token = phone.headers.pop("x-deepnode-identity")
    assert phone.get("/conversation").json()["turns"] == []
    for file in (*home.glob("*.db*"), server.log):
        assert used_token.encode() not in file.read_bytes()
        assert SECRET.encode() not in file.read_bytes()


def test_two_sites_with_the_same_ids_have_different_users(server, publish, client_for):
    add_secret(server, "other site", "y" * 64)
    publish("other", name="other site")
    say(client_for("/c/helper", signed("1")))
    say(client_for("/c/other", signed("1", secret="y" * 64)))
    assert client_for("/c/other", signed("1")).get("/conversation").status_code == 401
    assert server.runs()[0]["user"] != server.runs(workflow="other")[0]["user"]


def test_a_message_that_is_sent_again_has_the_claims_of_the_present_token(provider, publish, client_for):
    provider.script(Reply(status=400))
    run_id = say(client_for("/c/helper", signed("ann", name="Ann")))
    page = client_for("/c/helper", signed("ann", name="Ann Lee"))
    page.post(f"/runs/{run_id}/retry").raise_for_status()
    wait_until(lambda: page.get("/conversation").json()["turns"][-1]["ending"] == "answered")
    assert provider.last.system.startswith("ann, Ann Lee, True")


def test_require_identity_turns_away_guests_without_a_token(server, publish, with_key, visitor, client_for):
    publish(require_identity=True)
    for refusal in (
        visitor().post("/messages", json={"text": "hi"}),
        visitor().get("/conversation"),
        with_key({}).post("/v1/chat/completions", json=HELLO),
    ):
        assert refusal.status_code == 401
        assert "Please sign in" in refusal.text
    assert server.runs() == []
    assert client_for("", {}).get("/c/helper").status_code == 200
    say(client_for("/c/helper", signed("ann")))
    member = client_for("", {"authorization": f"Bearer {server.new_key()['key']}"})
    assert member.post("/v1/chat/completions", json=HELLO).status_code == 200


def test_a_guest_key_passes_claims_only_in_a_token(provider, with_key):
    anns, runs = with_key(signed("ann")), "/api/v1/workflows/helper/runs?wait=true"
    assert with_key({}).post(runs, json={"text": "hi", "claims": {"sub": "ann"}}).status_code == 403
    anns.post(runs, json={"text": "hi", "user": "bob"}).raise_for_status()
    assert provider.last.system.startswith("ann, , True")
    anns.post("/v1/chat/completions", json=HELLO | {"user": "bob"}).raise_for_status()
    assert provider.last.system.startswith("ann, , True")
    mcp = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "helper", "arguments": {"message": "3"}},
    }
    anns.post("/mcp", json=mcp, headers={"accept": "application/json, text/event-stream"}).raise_for_status()
    assert provider.last.texts("user") == ["3"]
    assert provider.last.system.startswith("ann, , True")


def test_two_signed_users_may_choose_the_same_idempotency_key(with_key):
    for name in ("ann", "bob"):
        app = with_key({**signed(name), "idempotency-key": "1"})
        assert app.post("/api/v1/workflows/helper/runs", json={"text": name}).status_code == 202


def test_a_key_alone_reaches_nothing_of_a_signed_user(server, provider, with_key, client_for):
    provider.script(call("write_file", file_path="/order.txt", content="private"), "See [it](/order.txt).")
    reply = with_key(signed("ann")).post("/v1/chat/completions", json=HELLO).json()
    run_id, anyone = reply["deepnode"]["run_id"], client_for("", {})
    link = re.search(r"\((http.*)\)", reply["choices"][0]["message"]["content"])[1]
    assert anyone.get(link).text == "private"
    assert with_key(signed("ann")).get(f"/api/v1/runs/{run_id}").status_code == 200

    for headers in ({}, signed("bob")):
        assert with_key(headers).get(f"/api/v1/runs/{run_id}").status_code == 404
    as_her = {"text": "hi", "user": server.runs()[0]["user"].partition("/")[2]}
    assert with_key({}).post("/api/v1/workflows/helper/runs", json=as_her).status_code == 403
    assert with_key({}).post("/v1/chat/completions", json=HELLO | {"user": as_her["user"]}).status_code == 403
    digest = hashlib.sha256(with_key.key["key"].encode()).hexdigest()
    query = {"node": "agent", "path": "/order.txt", "signature": _signature(digest, run_id, "agent", "/order.txt")}
    assert anyone.get(f"{link.partition('?')[0]}?{urlencode(query)}").status_code == 404


def test_a_token_is_refused_where_nothing_can_check_it(server, publish, client_for):
    page = client_for("/c/helper", signed("ann"))
    assert server.api.post("/workflows/helper/runs", json={"text": "hi"}, headers=signed("ann")).status_code == 403
    assert [each["id"] for each in server.api.get("/credentials").json()[0]["used_by"]] == ["helper"]
    server.api.delete("/credentials/site")
    assert page.get("/conversation").status_code == 503
    assert "identity secret cannot be used" in server.log.read_text()
    server.api.put("/credentials/site", json={"provider": "webhook", "secret": SECRET}).raise_for_status()
    assert page.get("/conversation").status_code == 503
    publish(name="")
    assert page.get("/conversation").status_code == 401


def test_a_replaced_secret_ends_the_old_tokens_and_keeps_the_conversations(server, publish, client_for):
    say(page := client_for("/c/helper", signed("ann")))
    short = server.api.patch("/credentials/site", json={"secret": "password"})
    assert "32 or more" in short.json()["detail"]
    server.api.patch("/credentials/site", json={"secret": "z" * 32}).raise_for_status()
    assert page.get("/conversation").status_code == 401
    assert len(page.get("/conversation", headers=signed("ann", secret="z" * 32)).json()["turns"]) == 1


def test_a_secret_that_is_pasted_in_place_of_its_name_is_not_stored(server, provider):
    document = with_sign_in(workflow(model_config(provider)), name=SECRET)
    refusal = server.api.put("/workflows/helper", json=document)
    assert refusal.status_code == 422
    assert SECRET not in refusal.text


def test_a_signed_visitor_has_one_rate_on_all_devices(publish, visitor):
    statuses = [visitor().post("/messages", json={}, headers=signed("ann")).status_code for _ in range(13)]
    assert statuses == [422] * 12 + [429]
