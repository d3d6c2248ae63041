"""A page on another site can call `/v1` and `/mcp` with a key, and with nothing else."""

import pytest

from tests.support.server import TOKEN

SITE = {"origin": "https://chat.example.test"}
LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/mcp"])
def test_a_preflight_needs_no_key_and_allows_the_clients_own_headers(client_for, path):
    wanted = "authorization,mcp-param-region,x-stainless-lang"
    asking = {"access-control-request-method": "POST", "access-control-request-headers": wanted}
    answer = client_for("", SITE | asking).options(path).raise_for_status()
    assert answer.headers["access-control-allow-origin"] == "*"
    assert answer.headers["access-control-allow-headers"] == wanted
    assert "access-control-allow-credentials" not in answer.headers


def test_a_key_works_from_another_site_on_these_routes_alone(client_for, key):
    page = client_for("", SITE | {"authorization": f"Bearer {key['key']}"})
    accepted = {"accept": "application/json, text/event-stream"}
    for answer in (page.get("/v1/models"), page.post("/mcp", json=LISTING, headers=accepted)):
        assert "helper" in answer.raise_for_status().text
        assert answer.headers["access-control-allow-origin"] == "*"
    other = page.post("/api/v1/workflows/helper/runs", json={"text": "hi"})
    assert other.status_code == 403
    assert "access-control-allow-origin" not in other.headers


@pytest.mark.parametrize("secret", ["dn-wrong", TOKEN], ids=["a wrong key", "the server's token"])
def test_another_site_can_read_that_it_needs_a_key(client_for, secret):
    refusal = client_for("", SITE | {"authorization": f"Bearer {secret}"}).get("/v1/models")
    assert refusal.status_code == 401
    assert "Make one under Publish" in refusal.text
    assert refusal.headers["access-control-allow-origin"] == "*"
