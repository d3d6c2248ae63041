"""An address, a key and a workflow's guests can each send only so many bytes of files in a day."""

import base64
import http.client
import os
import secrets
from contextlib import closing

import pytest
from sqlalchemy import select

from deepnode.spec.errors import LimitError
from deepnode.spec.limits import MEGABYTE
from deepnode.storage import allowances
from deepnode.storage.allowances import Allowance, Allowances
from deepnode.storage.tables import received_bytes
from tests.support.paying import PAYING_TOOL

on_both = pytest.mark.databases("sqlite", "postgres")

SMALL_LIMITS = f"""{PAYING_TOOL}
from deepnode.spec import limits

limits.ADDRESS_DAILY_BYTES = limits.KEY_DAILY_BYTES = limits.MEGABYTE
limits.GUESTS_DAILY_BYTES = 2 * limits.MEGABYTE
from deepnode.storage import allowances

allowances._today = lambda: 1  # Midnight never comes.
"""


@pytest.fixture
def restart(server, put):
    def with_small_limits():
        server.install_plugin(SMALL_LIMITS, pay="PAY")
        put(public=True)

    with_small_limits()
    return with_small_limits


def half_a_megabyte():
    return base64.b64encode(os.urandom(MEGABYTE // 2)).decode()


def refusal_before_the_body(server, path, headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)) as connection:
        connection.request("POST", path, headers={**headers, "content-length": str(MEGABYTE)})
        with connection.getresponse() as answer:
            assert answer.status == 429
            return answer.read().decode()


@on_both
def test_new_secrets_get_an_address_no_more_and_new_addresses_get_a_workflow_no_more(server, restart, visitor, home):
    def send(address, *contents):
        files = [{"name": "a.bin", "content": content} for content in contents]
        return visitor().post("/messages", json={"text": "hi", "files": files}, headers={"x-forwarded-for": address})

    assert [send("192.0.2.71", half_a_megabyte()).status_code for _ in range(3)] == [202, 202, 429]
    restart()
    headers = {"x-visitor": secrets.token_hex(20), "x-forwarded-for": "192.0.2.71"}
    assert "your network address would come to over 1 MB" in refusal_before_the_body(
        server, "/c/helper/messages", headers
    )
    assert send("192.0.2.71", "YQ==").status_code == 429
    assert send("192.0.2.71").status_code == 202

    assert send("192.0.2.72", half_a_megabyte(), half_a_megabyte()).status_code == 202
    for content in (half_a_megabyte(), "YQ=="):
        assert "all visitors together would come to over 2 MB" in send("192.0.2.73", content).text
    assert not any(b"192.0.2.7" in file.read_bytes() for file in (*home.glob("*.db*"), server.log))


@on_both
def test_a_keys_unsent_uploads_have_an_end(server, restart, holder):
    first, second = holder(), holder()

    def upload(client):
        return client.post("/uploads?name=a.bin", content=iter([os.urandom(MEGABYTE // 2)])).status_code

    assert [upload(first) for _ in range(3)] == [201, 201, 429]
    restart()
    headers = {"authorization": first.headers["authorization"]}
    assert "this key would come to over 1 MB" in refusal_before_the_body(server, "/api/v1/uploads?name=a", headers)
    assert [upload(second), *(upload(server.api) for _ in range(3))] == [201] * 4


def test_a_file_that_a_chat_program_sends_again_is_counted_once(restart, key, client_for):
    client = client_for("/v1", {"authorization": f"Bearer {key['key']}"})

    def send(content):
        file = {"type": "file", "file": {"filename": "a.bin", "file_data": f"data:text/plain;base64,{content}"}}
        earlier = [{"role": "user", "content": [file]}, {"role": "assistant", "content": "ok"}]
        messages = [*earlier, {"role": "user", "content": "And now?"}]
        return client.post("/chat/completions", json={"model": "helper", "messages": messages}).status_code

    same = half_a_megabyte()
    assert [send(each) for each in (same, same, same, half_a_megabyte(), half_a_megabyte())] == [200] * 4 + [429]


@on_both
def test_a_new_day_begins_at_nothing_and_deletes_the_last(storage, monkeypatch):
    counter, allowance = Allowances(storage.database), Allowance("someone", 10, "someone")
    monkeypatch.setattr(allowances, "_today", lambda: 1)
    counter.count(9, allowance)
    with pytest.raises(LimitError):
        counter.count(2, allowance)
    counter.count(1, allowance)
    monkeypatch.setattr(allowances, "_today", lambda: 2)
    counter.count(3, allowance)
    assert [(row.day, row.size) for row in storage.database.rows(select(received_bytes))] == [(2, 3)]
