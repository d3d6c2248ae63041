"""MCP servers that need a sign-in."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urljoin, urlsplit

import httpx
import pytest

from tests.support.mcp_signed import APP, signed_server
from tests.support.replies import call
from tests.support.servers import ON_BOTH_DATABASES
from tests.support.site import with_tool


def begin(server, url, **more):
    return server.api.post("/sign-ins", json={"name": "tickets", "url": url, "redirect_uri": f"{server.url}/", **more})


def consent(begun):
    """What the browser brings back."""
    address = httpx.get(begun.json()["address"]).headers["location"]
    return {"ticket": begun.json()["ticket"], **dict(parse_qsl(urlsplit(address).query))}


def sign_in(server, url, **more):
    server.api.post("/sign-in-returns", json=consent(begin(server, url, **more))).raise_for_status()


def tokens(url, end=()):
    return httpx.get(urljoin(url, "/tokens"), params={"end": end}).json()


def try_tool(server, url, **config):
    node = {"id": "tickets", "type": "mcp_server", "config": {"url": url, "credential": "tickets", **config}}
    return server.api.post("/tool-tests", json={"node": node, "tool": "ticket", "args": {"number": 7}})


@pytest.mark.parametrize("transport", ["streamable-http", "sse"])
def test_a_sign_in_outlasts_restarts_and_its_own_token(server, provider, home, tmp_path, transport):
    with signed_server(tmp_path, transport) as url:
        assert "needs a key or a sign-in" in try_tool(server, url, credential="").text
        begun = begin(server, url)
        server.restart()
        server.api.post("/sign-in-returns", json=consent(begun)).raise_for_status()
        server.put(with_tool(provider, "mcp_server", url=url, credential="tickets"))
        runs = []
        for ended in ((), ("access",), ()):
            tokens(url, end=ended)
            provider.script(call("ticket", number=7))
            runs.append(server.send())
            assert provider.last.results[-1] == "Ticket 7 is open."
            server.restart()
        assert server.api.post("/credential-tests", json={"name": "tickets"}).json()["works"]
        issued = tokens(url, end=("access", "refresh"))
        assert "Sign in again" in server.send()["error"]
        sign_in(server, url)
        assert try_tool(server, url).json()["ok"]

    assert len(issued) == 2
    said = str([runs, provider.requests, server.api.get("/credentials").text, server.log.read_text()]).encode()
    said += b"".join(file.read_bytes() for file in home.glob("*.*"))
    assert not [token for pair in issued for token in pair if token.encode() in said]


@ON_BOTH_DATABASES
def test_calls_at_once_share_one_renewal(server, tmp_path):
    with signed_server(tmp_path) as url, ThreadPoolExecutor(6) as pool:
        sign_in(server, url)
        tokens(url, end=["access"])
        assert {each.json()["result"] for each in pool.map(try_tool, [server] * 6, [url] * 6)} == {"Ticket 7 is open."}
        assert len(tokens(url)) == 2


def test_a_token_is_renewed_before_it_expires_and_goes_to_no_other_url(server, provider, tmp_path):
    with signed_server(tmp_path, lifetime=1) as url:
        sign_in(server, url)
        assert try_tool(server, url).json()["ok"]
        assert len(tokens(url)) > 1
        assert url in try_tool(server, f"{provider.root}/mcp").json()["detail"]


def test_a_server_that_registers_no_clients_takes_the_owners_app(server, tmp_path):
    with signed_server(tmp_path, app_redirect=f"{server.url}/") as url:
        assert f"with {server.url}/ as the redirect URL" in begin(server, url).json()["detail"]
        sign_in(server, url, **APP)
        tokens(url, end=["access"])
        assert try_tool(server, url).json()["ok"]


def test_a_return_that_was_not_begun_here_stores_nothing(server, tmp_path):
    with signed_server(tmp_path) as url:
        returned = consent(begin(server, url))
        for wrong in ({"state": "another"}, {"ticket": "made-up"}, {"code": "made-up"}, {"iss": f"{url}/other"}):
            assert server.api.post("/sign-in-returns", json=returned | wrong).status_code == 422
        assert server.api.get("/credentials").json() == []
        server.api.put("/credentials/tickets", json={"provider": "openai", "secret": "sk-another-key"})
        assert server.api.post("/sign-in-returns", json=returned).status_code == 409


def test_a_refusal_is_quoted_only_if_it_comes_from_the_right_issuer(server, tmp_path):
    with signed_server(tmp_path) as url:
        begun = begin(server, url)
        refusal = consent(begun) | {"code": "", "error": "access_denied", "error_description": "Not today"}
        assert "The server said: Not today." in server.api.post("/sign-in-returns", json=refusal).json()["detail"]
        foreign = server.api.post("/sign-in-returns", json=refusal | {"iss": f"{url}/other"}).json()["detail"]
        assert foreign.startswith("The browser did not come back from the server")
        assert tokens(url) == []
        for scopes in ("write admin", "write, admin"):
            assert "scope=write+admin" in begin(server, url, scopes=scopes).json()["address"]
