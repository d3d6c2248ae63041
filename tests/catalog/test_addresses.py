import socket

import pytest
from pydantic import ValidationError

from deepnode.catalog.fetch_page import FetchConfig
from deepnode.catalog.web.addresses import is_listed, is_public
from tests.support.replies import call
from tests.support.site import Answer, redirect

PRIVATE = """127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 2002:a00:1::
64:ff9b::a00:1 64:ff9b:1::1"""


def test_only_addresses_of_the_open_internet_are_public():
    assert [address for address in PRIVATE.split() if is_public(address)] == []
    assert all(map(is_public, ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"]))


@pytest.mark.parametrize(
    ("entry", "host", "port", "listed"),
    [
        ("Example.com", "EXAMPLE.com.", 8443, True),
        ("example.com", "api.example.com", 443, False),
        ("example.com", "example.com.other.test", 443, False),
        ("*.example.com", "a.b.example.com", 443, True),
        ("*.example.com", "notexample.com", 443, False),
        ("localhost:8080", "localhost", 8080, True),
        ("localhost:8080", "localhost", 80, False),
        ("https://example.com/docs", "example.com", 443, True),
        ("bücher.example", "xn--bcher-kva.example", 443, True),
        ("::1", "::1", 80, True),
        ("[::1]:81", "::1", 80, False),
    ],
)
def test_an_entry_covers_its_host_and_no_other(entry, host, port, listed):
    assert is_listed(host, port, FetchConfig(allowed_hosts=[entry]).allowed_hosts) is listed


@pytest.mark.parametrize("entry", ["*", "a b", "a.*.com", "host:port", "http://", "a.com,b.com", "localhost:0"])
def test_an_entry_that_is_no_host_is_refused(entry):
    with pytest.raises(ValidationError, match="is not a host"):
        FetchConfig(allowed_hosts=[entry])


@pytest.mark.parametrize(("tool", "more"), [("fetch_page", {}), ("http_request", {"method": "GET"})])
async def test_a_local_server_is_out_of_reach_by_default(use, site, tool, more):
    urls = [f"http://{host}:{site.server_port}/" for host in ("127.0.0.1", "localhost", "example.com@127.0.0.1")]
    told = await use(tool, *(call(tool, url=url, **more) for url in urls))
    assert ["is a private or local address" in each for each in told] == [True] * 3
    assert site.visits == []


@pytest.mark.parametrize("is_allowed", [True, False])
async def test_a_redirect_is_checked_again(use, site, other_site, is_allowed):
    site.pages["/"], other_site.pages["/"] = redirect(other_site.url), Answer("Inside.")
    hosts = [site.host, other_site.host] if is_allowed else [site.host]
    (told,) = await use("fetch_page", call("fetch_page", url=site.url), allowed_hosts=hosts)
    assert ("Inside." if is_allowed else f"{other_site.host} is not in allowed_hosts") in told
    assert len(other_site.visits) == is_allowed


async def test_the_address_that_was_checked_is_the_one_connected_to(use, site, monkeypatch):
    resolve, asked = socket.getaddrinfo, []

    def look_up(host, *args, **kwargs):
        if host in ("site.test", b"site.test"):
            asked.append(host)
            host = "127.0.0.1"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    site.pages["/"], host = Answer("Here."), f"site.test:{site.server_port}"
    assert await use("fetch_page", call("fetch_page", url=f"http://{host}"), allowed_hosts=[host]) == [
        f"[1] http://site.test:{site.server_port}\n\nHere."
    ]
    assert (len(asked), site.visits[0].headers["host"]) == (1, host)


async def test_only_web_addresses_are_fetched(use, site, tmp_path):
    (file := tmp_path / "note.txt").write_text("Private.")
    site.pages["/"] = redirect(file.as_uri())
    urls = [file.as_uri(), site.url, "", "http://127.0.0.1:99999/"]
    told = await use("fetch_page", *(call("fetch_page", url=url) for url in urls), allowed_hosts=["127.0.0.1"])
    assert ["is not a full http or https address" in each for each in told] == [True] * 4, told
