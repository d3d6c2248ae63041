"""An idle tab of the public page costs a connection, and a change sends it only what is new."""

import hashlib
import http.client
import secrets
from contextlib import ExitStack, closing

import pytest

from deepnode.http_common.rates import address_of
from deepnode.http_common.seats import Seats
from tests.support.paying import PAYING_TOOL
from tests.support.servers import wait_until
from tests.support.statements import Statements

# So that an address gets one seat.
FEW_SEATS = f"""{PAYING_TOOL}
from deepnode.server.app import app
from deepnode.http_common.seats import Seats

app.state.services.seats = Seats(open_files=8)
"""


def user_of(client):
    return "visitor-" + hashlib.sha256(client.headers["x-visitor"].encode()).hexdigest()[:24]


def news_for(client, known):
    return client.get("/conversation", params={"seen": ".".join(known["marks"])}).json()


@pytest.fixture
def open_tab(server):
    with ExitStack() as stack:

        def open_stream(secret):
            connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)))
            connection.request("GET", "/c/helper/changes", headers={"x-visitor": secret})
            stream = stack.enter_context(connection.getresponse())
            assert stream.status == 200
            return (line.decode().removeprefix("data: ").strip() for line in stream if line.startswith(b"data"))

        yield open_stream


@pytest.mark.databases("sqlite", "postgres")
def test_idle_tabs_at_one_address_read_nothing_and_keep_no_visitor_out(server, put, visitor, open_tab):
    statements = Statements(server)
    put(public=True)
    idle = [open_tab(secrets.token_hex(20)) for _ in range(150)]
    newcomer = visitor()
    own = open_tab(newcomer.headers["x-visitor"])
    assert len({next(tab) for tab in [*idle, own]}) == 1
    statements.wait_for_silence_about("visitor-", "WHERE workflows.id")

    def chat():
        server.run({"run_id": newcomer.post("/messages", json={"text": "hi"}).raise_for_status().json()["id"]})
        assert newcomer.get("/conversation").json()["version"] in own

    about_visitors = [line for line in statements.during(chat) if "visitor-" in line]
    assert all(user_of(newcomer) in line for line in about_visitors)

    def switch_off():
        put()
        assert all(list(tab) == [] for tab in idle)

    assert sum("WHERE workflows.id" in line for line in statements.during(switch_off)) < 20


def test_a_change_sends_only_the_turns_that_differ(server, put, visitor):
    put(public=True)
    guest = visitor()
    for number in range(5):
        server.send(f"Message {number}", user=user_of(guest))
    known = guest.get("/conversation").json()
    assert (len(known["turns"]), news_for(guest, known)["turns"]) == (5, [])
    server.send("New", user=user_of(guest))
    news = news_for(guest, known)
    assert [turn["text"] for turn in news["turns"]] == ["New"]
    assert news["marks"][:5] == known["marks"]
    guest.delete("/conversation")
    assert news_for(guest, news)["marks"] == []


def test_erasing_a_visitor_reaches_their_tab(server, put, visitor, open_tab):
    put(public=True)
    guest = visitor()
    empty = guest.get("/conversation").json()["version"]
    server.send(user=user_of(guest))
    tab = open_tab(guest.headers["x-visitor"])
    assert next(tab) != empty
    server.api.delete("/workflows/helper/user", params={"user": user_of(guest)}).raise_for_status()
    assert empty in tab


def test_a_tab_without_a_seat_gets_the_version_and_a_closed_tab_frees_its_seat(server, put, visitor):
    server.install_plugin(FEW_SEATS, pay="PAY")
    put(public=True)
    guest = visitor()
    with guest.stream("GET", "/changes") as seated:
        lines = seated.iter_lines()
        first = next(lines)
        assert guest.get("/changes").text.strip() == first

    def gets_a_seat():
        with guest.stream("GET", "/changes") as stream:
            lines = filter(None, stream.iter_lines())
            next(lines)
            server.send(user=user_of(guest))
            return next(lines, None)

    wait_until(gets_a_seat)


def test_seats_leave_open_files_for_other_work_and_for_other_addresses():
    seats = Seats(open_files=16)
    with ExitStack() as stack:
        taken = [stack.enter_context(seats.one_for(address)) for address in "aaabbccdde"]
    assert taken == [True, True, False, *[True] * 6, False]


def test_the_addresses_of_one_ipv6_network_count_as_one():
    hosts = ("2001:db8::1", "2001:db8::2:3", "2001:db8:0:1::1", "::ffff:192.0.2.1", "192.0.2.2")
    found = [address_of({"client": (host, 0)}) for host in hosts]
    assert found == ["2001:db8::/64", "2001:db8::/64", "2001:db8:0:1::/64", "192.0.2.1", "192.0.2.2"]
