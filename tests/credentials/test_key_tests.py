"""A key is tested as it will be sent, and the test claims only what it has shown."""

import pytest

from deepnode import Endpoint, InputError
from deepnode.credentials.key_tests import Sending, try_key
from deepnode.providers.listing import Listing, ask_provider
from deepnode.server.built_in_key_tests import TESTS
from tests.support.nodes import workflow
from tests.support.site import KEY, Answer, Site

MODELS = Answer({"data": [{"id": "big"}]})
INCOMPLETE = Answer({"error": {"message": "messages is required"}}, 400)


def only_with(answer, **wanted):
    def page(visit):
        has_all = all(visit.headers.get(name.replace("_", "-")) == value for name, value in wanted.items())
        return answer if has_all else Answer({"error": "Invalid key"}, 401)

    return page


def guarded(answer):
    return only_with(answer, authorization=f"Bearer {KEY}")


@pytest.fixture
def site():
    with Site() as started:
        yield started


@pytest.mark.parametrize(
    ("pages", "found"),
    [
        ({"/models": guarded(MODELS)}, Listing(["big"], True)),
        ({"/models": guarded(Answer('[{"id": "big", "type": "chat"}]'))}, Listing(["big"], True)),
        ({"/models": MODELS, "/chat/completions": guarded(INCOMPLETE)}, Listing(["big"], True)),
        ({"/models": MODELS, "/chat/completions": INCOMPLETE}, Listing(["big"], False)),
        ({"/chat/completions": guarded(INCOMPLETE)}, Listing([], True)),
        ({"/chat/completions": Answer({"error": "The model is not found"}, 404)}, Listing([], False)),
    ],
    ids=["private list", "bare array", "public list", "takes any key", "no list", "no list and any key"],
)
async def test_a_key_is_proven_only_where_another_is_refused(site, pages, found):
    site.pages = pages
    assert await ask_provider("openai_compatible", Endpoint(site.url, KEY), {}) == found


@pytest.mark.parametrize("pages", [{"/models": MODELS}, {}], ids=["public list", "no list"])
async def test_a_garbage_key_is_refused_whatever_the_list_says(site, pages):
    site.pages = pages | {"/chat/completions": guarded(INCOMPLETE)}
    with pytest.raises(InputError, match=r"401: Invalid key\. Check the key"):
        await ask_provider("openai_compatible", Endpoint(site.url, "garbage"), {})


async def test_a_refusal_hides_the_tried_key_and_is_not_garbled_by_a_dummy_one(site):
    site.pages["/models"] = Answer({"error": "a-key-on-trial is unknown"}, 401)
    with pytest.raises(InputError, match=r"401: \[secret\] is unknown"):
        await try_key("openai_compatible", Endpoint(site.url, "a-key-on-trial"), Sending(), TESTS)
    site.pages["/models"] = Answer("A web page")
    with pytest.raises(InputError) as refusal:
        await try_key("openai_compatible", Endpoint(site.url, "1"), Sending(), TESTS)
    assert str(refusal.value).startswith(f"{site.url} answered")


async def test_claude_on_foundry_has_no_list_and_a_wrong_url_has_nothing(site):
    site.pages["/anthropic/v1/messages"] = only_with(INCOMPLETE, x_api_key=KEY)
    assert await ask_provider("anthropic", Endpoint(f"{site.url}/anthropic", KEY), {}) == Listing([], True)
    with pytest.raises(InputError, match=r"404\. Check the URL"):
        await ask_provider("anthropic", Endpoint(site.url, KEY), {})


@pytest.mark.parametrize(
    ("kind", "node", "config", "pages"),
    [
        (
            "http",
            "http_request",
            {"credential_header": "X-Api-Key", "headers": {"X-Team": "7", "X-User": "{{ user }}"}},
            {"/": only_with(Answer(), x_api_key=KEY, x_team="7")},
        ),
        (
            "openai_compatible",
            "ai_model",
            {"model": "big", "headers": {"X-Team": "7"}},
            {"/models": only_with(MODELS, authorization=f"Bearer {KEY}", x_team="7")},
        ),
    ],
)
def test_a_key_is_tested_with_the_headers_of_its_node(server, site, kind, node, config, pages):
    site.pages, key = pages, {"provider": kind, "base_url": site.url, "secret": KEY}
    assert server.api.post("/credential-tests", json=key).status_code == 422
    assert server.api.post("/credential-tests", json=key | {"config": config}).json()["works"]
    server.api.put("/credentials/work", json=key).raise_for_status()
    document = workflow({"model": "big"})
    document["nodes"].append({"id": "user", "type": node, "config": config | {"credential": "work"}})
    server.put(document)
    assert server.api.post("/credential-tests", json={"name": "work"}).json()["works"]
    broken = server.api.post("/credential-tests", json=key | {"config": {"credential_header": "not a name"}})
    assert "the header's name alone" in broken.text
