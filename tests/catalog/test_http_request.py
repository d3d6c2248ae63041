from urllib.parse import parse_qsl

import pytest

from deepnode import ConfigError
from deepnode.workflow.validation import validate
from tests.support.replies import call
from tests.support.site import KEY, Answer, redirect, store_key, with_tool


def request(url, method="GET", **more):
    return call("http_request", method=method, url=url, **more)


async def test_each_method_is_sent_and_no_other(use, site):
    site.pages["/"], methods = Answer("<b>ok</b>", 201), ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]
    asked = [request(site.url, method.lower()) for method in [*methods, "TRACE"]]
    *told, head, refusal = await use("http_request", *asked, allowed_hosts=[site.host])
    assert [visit.method for visit in site.visits] == methods
    assert (set(told), head) == ({"HTTP 201 Created\n\n<b>ok</b>"}, "HTTP 201 Created")
    assert "has to be one of" in refusal


@pytest.mark.parametrize(
    ("body", "sent", "kind"),
    [
        ('{"a": 1}', '{"a": 1}', "application/json"),
        ({"a": [1]}, '{"a": [1]}', "application/json"),
        ("Größe", "Größe", "text/plain; charset=utf-8"),
        (None, "", None),
    ],
)
async def test_a_body_is_sent_with_its_type(use, site, body, sent, kind):
    await use("http_request", request(site.url, "POST", body=body), allowed_hosts=[site.host])
    assert [(visit.body.decode(), visit.headers.get("content-type")) for visit in site.visits] == [(sent, kind)]


@pytest.mark.parametrize(("status", "then"), [(303, ("GET", b"")), (307, ("POST", b"x"))])
async def test_a_redirect_repeats_a_post_only_when_it_says_so(use, site, status, then):
    site.pages["/"] = redirect("/next", status)
    await use("http_request", request(site.url, "POST", body="x"), allowed_hosts=[site.host])
    assert [(visit.method, visit.body) for visit in site.visits] == [("POST", b"x"), then]


async def test_the_status_reaches_the_model_whatever_the_reply(use, site):
    site.pages = {"/bad": Answer("name is missing", 422), "/image": Answer(bytes(range(256)))}
    bad, image = await use(
        "http_request", *(request(site.url + path) for path in site.pages), allowed_hosts=[site.host]
    )
    assert bad.startswith("Error: HTTP 422")
    assert "name is missing" in bad
    assert image.startswith("HTTP 200 OK")
    assert "is not text" in image


async def test_a_list_of_hosts_is_shown_to_the_model_and_excludes_the_rest(use, provider, site, other_site):
    (told,) = await use("http_request", request(other_site.url), allowed_hosts=[site.host])
    assert "is not in allowed_hosts" in told
    assert other_site.visits == []
    assert site.host in str(provider.last.body["tools"])


async def test_a_key_goes_only_below_the_address_that_it_was_stored_for(use, storage, site, other_site):
    site.pages["/api/away"] = redirect(f"{other_site.url}/api")
    paths = ["/api", "/api/away", "/apix", "/", "/api/../admin", "/api/%2e%2e/admin"]
    key = store_key(storage, "http", f"{site.url}/api")
    await use(
        "http_request", *(request(site.url + path) for path in paths), credential=key, allowed_hosts=["127.0.0.1"]
    )
    assert [visit.headers.get("authorization") for visit in site.visits] == [f"Bearer {KEY}"] * 2 + [None] * 4
    assert [visit.headers.get("authorization") for visit in other_site.visits] == [None]


async def test_a_key_that_is_echoed_is_hidden_even_where_the_reply_is_cut(use, storage, site):
    site.pages = {"/": Answer(f"You sent {KEY}"), "/long": Answer("." * 3985 + KEY, 401)}
    asked, key = [request(site.url + path) for path in site.pages], store_key(storage, "http", site.url)
    short, long = await use("http_request", *asked, credential=key, allowed_hosts=[site.host])
    assert short.endswith("You sent [secret]")
    assert KEY[:10] not in long


def test_a_credential_needs_a_list_of_hosts(provider):
    with pytest.raises(ConfigError, match="hosts have to be listed"):
        validate(with_tool(provider, "http_request", credential="key"))


async def test_a_key_that_could_never_be_sent_is_refused(send, provider, storage, site):
    document = with_tool(provider, "http_request", credential=store_key(storage, "http"), allowed_hosts=[site.host])
    with pytest.raises(ConfigError, match="with the API's URL"):
        await send(document)


async def test_a_named_tool_asks_only_for_what_its_settings_leave_open(use, site, provider, storage):
    site.pages["/api/orders/7"] = Answer("order")
    told = await use(
        "http_request",
        *(call("look_up", path=path) for path in ("7?full=1", "/api/orders/7", f"{site.url}/api/orders/7")),
        name="look_up",
        description="Finds an order.",
        base_url=f"{site.url}/api/orders?v=2",
        methods=["get"],
        headers={"Accept": "text/csv"},
        credential=store_key(storage, "http", site.url),
        credential_header="X-Api-Key",
    )
    (tool,) = provider.last.body["tools"]
    assert "Finds an order." in str(tool)
    assert list(tool.get("function", tool)["parameters"]["properties"]) == ["path"]
    assert set(told) == {"HTTP 200 OK\n\norder"}
    assert [visit.path for visit in site.visits] == ["/api/orders/7?full=1&v=2", *["/api/orders/7?v=2"] * 2]
    sent = site.visits[0].headers
    assert sent["x-api-key"] == KEY
    assert sent["accept"] == "text/csv"
    assert "authorization" not in sent


async def test_a_request_cannot_leave_the_base_url_or_its_methods(use, site, other_site):
    site.pages["/orders/moved"] = redirect("/refunds")
    ways_out = ["../refunds", "%2e%2e/refunds", "7/..%2f..%2frefunds", f"{site.url}/orders2", other_site.url]
    *refused, posted, moved = await use(
        "http_request",
        *(call("http_request", method="GET", path=path) for path in ways_out),
        call("http_request", method="POST", path="7"),
        call("http_request", method="GET", path="moved"),
        base_url=f"{site.url}/orders",
        methods=["GET", "HEAD"],
    )
    assert all("reaches only paths below" in each for each in refused)
    assert "one of GET, HEAD" in posted
    assert moved == "HTTP 302 Found"
    assert ([visit.path for visit in site.visits], other_site.visits) == (["/orders/moved"], [])


async def test_a_key_for_another_url_than_the_base_is_an_error(send, provider, site, storage):
    document = with_tool(
        provider, "http_request", base_url=site.url, credential=store_key(storage, "http", "http://a.test")
    )
    with pytest.raises(ConfigError, match=r"stored for http://a\.test"):
        await send(document)


async def test_the_next_page_is_told_without_what_the_tool_adds_by_itself(use, site):
    link = f'<{site.url}/issues?page=9>; rel="last", </issues?team=a1&page=2>; rel="next"'
    site.pages["/issues"] = Answer("[]", headers={"link": link})
    following = f"{site.url}/issues?page=2"
    asked = [call("http_request", method="GET", path=path) for path in ("/issues", following)]
    first, _ = await use("http_request", *asked, base_url=f"{site.url}?team=a1")
    assert first == f"HTTP 200 OK\nNext page: {following}\n\n[]"
    assert site.visits[1].path == "/issues?page=2&team=a1"


async def test_the_next_page_gives_away_no_fixed_argument(use, site):
    site.pages["/orders"] = Answer("[]", headers={"link": f"<{site.url}/orders?customer=local&after=o7>; rel=next"})
    config = {
        "base_url": site.url,
        "path": "/orders",
        "methods": ["GET"],
        "fixed_arguments": {"customer": "{{ user }}"},
    }
    assert await use("http_request", call("http_request"), **config) == [
        "HTTP 200 OK\nNext page: the same request with after=o7\n\n[]"
    ]


@pytest.mark.parametrize("link", ['</a>; rel="prev"', "<http://a:b>; rel=next", "nonsense;;=,", "<é>"])
async def test_a_link_that_names_no_next_page_adds_nothing(use, site, link):
    site.pages["/"] = Answer("[]", headers={"link": link})
    assert await use("http_request", request(site.url), allowed_hosts=[site.host]) == ["HTTP 200 OK\n\n[]"]


async def test_a_form_is_written_as_stripe_reads_it(use, site):
    types = {"amount": "integer", "confirm": "boolean", "metadata": "object", "expand[]": "array"}
    parameters = [{"name": name, "type": kind} for name, kind in types.items()]
    paying = call("http_request", amount=500, confirm=True, metadata={"note": "a&b"}, expand=["customer", "invoice"])
    await use("http_request", paying, base_url=site.url, methods=["POST"], body_format="form", parameters=parameters)
    assert parse_qsl(site.visits[0].body.decode()) == [
        ("amount", "500"),
        ("confirm", "true"),
        ("metadata[note]", "a&b"),
        ("expand[]", "customer"),
        ("expand[]", "invoice"),
    ]
