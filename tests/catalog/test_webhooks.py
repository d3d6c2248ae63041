"""The Webhook node."""

import hmac
import json

import httpx
import pytest

from deepnode import DeepNodeError
from deepnode.catalog.webhooks.bodies import FORM, read_body
from tests.support.nodes import add_trigger, model_config, workflow
from tests.support.replies import call

SECRET = "a-secret-for-the-hook"
BEARER = {"authorization": f"Bearer {SECRET}"}


def signed(body, secret=SECRET):
    return {"x-hub-signature-256": f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"}


def multipart(name, value, more_headers=""):
    head = f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n{more_headers}\r\n'
    return head.encode() + value + b"\r\n--b--\r\n"


@pytest.fixture
def hook(server, provider):
    server.api.put("/credentials/hook", json={"provider": "webhook", "secret": SECRET}).raise_for_status()

    def make(agent=None, tools=(), **config):
        server.put(add_trigger(workflow(model_config(provider), agent, tools), "webhook", credential="hook", **config))
        return lambda headers=BEARER, **body: httpx.post(f"{server.url}/hooks/helper/webhook", headers=headers, **body)

    return make


def test_json_a_form_and_text_become_the_body(server, hook):
    post = hook()
    for body, sent in [
        ({"a": [1]}, {"json": {"a": [1]}}),
        ({"a": "é", "b": ["1", "2"]}, {"data": {"a": "é", "b": ["1", "2"]}}),
        ("a=b, in words", {"content": "a=b, in words"}),
        ({"a": 1}, {"content": '{"a": 1}', "headers": BEARER | {"content-type": "application/x-www-form-urlencoded"}}),
        ("", {}),
    ]:
        answer = post(**sent)
        run = server.run(answer.json())
        assert (answer.status_code, run["payload"]["body"], run["origin"], run["status"]) == (
            202,
            body,
            "webhook",
            "completed",
        )


def test_a_signed_delivery_runs_once_and_its_body_is_never_a_template(server, provider, hook):
    post = hook(
        text="{{ trigger.payload.event }}: {{ trigger.payload.body.title }}", chat="{{ trigger.payload.body.number }}"
    )
    body = b'{"title": "{{ 6 * 7 }} {% raw %}", "number": 12}'
    headers = signed(body) | {"content-type": "application/json", "x-github-event": "issues", "x-github-delivery": "d1"}
    first, again = (post(headers, content=body).json() for _ in range(2))
    (run,) = server.runs(1)
    assert (first, run["user"], run["chat"]) == (again, "webhook", "12")
    assert provider.last.texts("user") == ["issues: {{ 6 * 7 }} {% raw %}"]
    assert server.api.get("/workflows/helper/triggers").json()[0]["facts"]["last_delivery"]["run_id"] == run["run_id"]


def test_a_stranger_or_an_oversized_body_stores_nothing(server, hook):
    post, large = hook(), b"x" * (2**20 + 1)
    strangers = [
        {},
        {"authorization": "Bearer wrong"},
        signed(b"hi", "wrong"),
        signed(b"other"),
        dict(server.api.headers),
    ]
    assert {post(headers, content=b"hi").status_code for headers in strangers} == {401}
    assert {post(headers, content=large).status_code for headers in (BEARER, signed(large))} == {413}
    assert (server.runs(), server.api.get("/workflows/helper/triggers").json()[0]["facts"]) == (
        [],
        {"last_delivery": None},
    )


def test_a_body_that_does_not_fit_is_refused_and_shown_on_the_node(server, hook):
    post = hook(text="{{ trigger.payload.body.title }}", user="{{ trigger.payload.body.who }}")
    as_json = BEARER | {"content-type": "application/json"}
    wrong = {
        "not valid JSON": "{",
        "nested": "[" * 100 + "]" * 100,
        "came out empty": '{"title": "a", "who": ""}',
        "title": "{}",
    }
    for words, body in wrong.items():
        answer = post(as_json, content=body)
        assert answer.status_code == 422
        assert words in answer.text
    assert "title" in server.api.get("/workflows/helper/triggers").json()[0]["facts"]["last_delivery"]["error"]


def test_a_delivery_does_not_cancel_the_approval_of_the_one_before(server, provider, hook):
    post = hook({"require_approval": ["calculator"]}, ["calculator"])
    provider.script(call("calculator", expression="1"))
    waiting = server.run(post(content="first").json())
    post(content="second")
    server.decide(waiting).raise_for_status()
    assert [run["status"] for run in server.runs(2)] == ["completed"] * 2


@pytest.mark.parametrize(
    ("content_type", "content"),
    [
        (FORM, "name=J%C3%BCrgen+Gro%C3%9F"),
        (f"{FORM}; charset=ISO-8859-1", "name=J%FCrgen+Gro%DF"),
        (FORM, "name=J%FCrgen+Gro%DF"),
        ("application/json", '{"name": "Jürgen Groß"}'),
        ("application/json", '{"name": "Jürgen Groß"}'.encode("latin-1")),
        (FORM, "name=J%81rgen+Gro%E1&_charset_=cp850"),
        ("application/json; charset=utf-16", '{"name": "Jürgen Groß"}'.encode("utf-16")),
        ("multipart/form-data; boundary=b", multipart("name", "Jürgen Groß".encode())),
        (
            "multipart/form-data; boundary=b",
            multipart("name", "Jürgen Groß".encode("cp850"), "Content-Type: text/plain; charset=cp850\r\n"),
        ),
    ],
)
def test_a_body_is_read_in_its_charset(content_type, content):
    body = read_body(content if isinstance(content, bytes) else content.encode(), content_type)
    assert body.fields == {"name": "Jürgen Groß"}
    assert body.text == '{"name": "Jürgen Groß"}'


def test_a_body_that_looks_binary_is_text_only_if_it_names_its_charset():
    coloured = b"a \x1b[0m"
    with pytest.raises(DeepNodeError, match="name its charset"):
        read_body(coloured, "text/plain")
    assert read_body(coloured, "text/plain; charset=utf-8").text == coloured.decode()


@pytest.mark.parametrize("text", ["What is 1+1=2 in French?", "https://example.org/?q=a+b"])
def test_text_that_curl_calls_a_form_stays_as_it_is(text):
    assert read_body(text.encode(), FORM).text == text


@pytest.mark.parametrize(
    ("content_type", "content", "words"),
    [
        ("multipart/form-data", multipart("a", b"1"), "boundary"),
        ("multipart/form-data; boundary=other", multipart("a", b"1"), "boundary"),
        ("multipart/form-data; boundary=b", multipart("a", b"1")[:-9], "incomplete"),
        ("multipart/form-data; boundary=b", multipart("a", b"1").replace(b' name="a"', b""), "no name"),
        ("multipart/form-data; boundary=b", multipart("a", b"1")[:-7] * 1001 + b"--b--\r\n", "1,000 fields"),
        ("multipart/mixed; boundary=b", multipart("a", b"1"), "multipart/form-data"),
        (FORM, b"payload=%7B%22a", "not valid JSON"),
    ],
    ids=range(7),
)
def test_a_broken_form_is_refused_with_its_fault(content_type, content, words):
    with pytest.raises(DeepNodeError, match=words):
        read_body(content, content_type)


def test_the_files_of_a_form_become_attachments(server, provider, hook):
    post, large = hook(), bytes(range(256)) * 8192
    files = [
        ("cv", ("../../Lebenslauf ä.txt", b"Ten years of baking.")),
        ("cv", ("Lebenslauf ä.txt", b"And two of sailing.")),
        ("scan", ("scan.bin", large)),
    ]
    run = server.run(post(data={"name": "Ada"}, files=files).json())
    assert run["payload"]["body"] == {
        "name": "Ada",
        "cv": ["Lebenslauf ä.txt", "Lebenslauf ä-2.txt"],
        "scan": "scan.bin",
    }
    assert "/uploads/Lebenslauf ä-2.txt" in provider.last.texts("user")[-1]
    assert server.api.get(f"/runs/{run['run_id']}/files", params={"path": "scan.bin"}).content == large
    assert post(files={"scan": large * 5}).status_code == 413
    assert post(signed(b"any"), files={"scan": large}).status_code == 413


def test_a_form_is_not_taken_for_json_because_of_where_it_is_sent(server, provider):
    server.api.put("/credentials/hook", json={"provider": "webhook", "secret": SECRET}).raise_for_status()
    document = add_trigger(workflow(model_config(provider)), "webhook", credential="hook")
    server.put(json.loads(json.dumps(document).replace('"webhook"', '"feedback"')))
    for url, headers in [
        (f"{server.url}/hooks/helper/feedback", BEARER),
        ("/workflows/helper/triggers/feedback/runs", {}),
    ]:
        answer = server.api.post(url, headers=headers, data={"stars": "5"}).raise_for_status()
        assert server.run(answer.json())["payload"]["body"] == {"stars": "5"}
