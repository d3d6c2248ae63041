import json
from urllib.parse import parse_qs, urlsplit

import pytest

from deepnode import ConfigError
from deepnode.workflow.validation import validate
from tests.support.replies import call
from tests.support.servers import free_port
from tests.support.site import KEY, Answer, store_key, with_tool

SEARCH = call("web_search", query="größe & co")
RESULTS = [{"title": f"Title {n}", "url": f"https://example.com/{n}", "content": f"Text {n}"} for n in range(1, 9)]


@pytest.fixture(autouse=True)
def no_real_engine(monkeypatch):
    """The keyless engine connects from native code, past the suite's guard. Its every request takes this proxy."""
    monkeypatch.setenv("DDGS_PROXY", f"http://127.0.0.1:{free_port()}")
    for name in ("NO_PROXY", "no_proxy", "TAVILY_API_KEY", "TAVILY_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("suffix", ["", "/", "/search"])
async def test_searxng_gives_numbered_results(use, site, suffix):
    site.pages["/search"] = Answer({"results": RESULTS, "unresponsive_engines": [["bing", "timeout"]]})
    (told,) = await use("web_search", SEARCH, engine="searxng", base_url=site.url + suffix)
    assert told.startswith("[1] Title 1\nhttps://example.com/1\nText 1\n\n[2] ")
    assert told.endswith("Text 5")
    (visit,) = site.visits
    assert parse_qs(urlsplit(visit.path).query) == {"q": ["größe & co"], "format": ["json"]}
    assert "authorization" not in visit.headers


@pytest.mark.parametrize(("engine", "service", "method"), [("searxng", "http", "GET"), ("tavily", "tavily", "POST")])
async def test_a_credential_brings_its_address_and_key(use, site, storage, engine, service, method):
    site.pages["/search"] = Answer({"results": [{"title": f"Found with {KEY}"}]})
    told = await use("web_search", SEARCH, engine=engine, credential=store_key(storage, service, site.url))
    assert told == ["[1] Found with [secret]"]
    assert [(visit.method, visit.headers["authorization"]) for visit in site.visits] == [(method, f"Bearer {KEY}")]


@pytest.mark.parametrize("is_its_address", [True, False])
async def test_tavilys_environment_key_goes_only_to_the_environments_address(use, site, monkeypatch, is_its_address):
    monkeypatch.setenv("TAVILY_API_KEY", KEY)
    monkeypatch.setenv("TAVILY_BASE_URL", site.url if is_its_address else f"http://127.0.0.1:{free_port()}")
    site.pages["/search"] = Answer({"results": RESULTS})
    (told,) = await use("web_search", SEARCH, engine="tavily", base_url="" if is_its_address else site.url)
    assert "[5] Title 5" in told
    assert json.loads(site.visits[0].body) == {"query": "größe & co", "max_results": 5}
    assert site.visits[0].headers.get("authorization") == (f"Bearer {KEY}" if is_its_address else None)


@pytest.mark.parametrize(
    ("engine", "answer", "cause"),
    [
        ("searxng", Answer(status=403), "add 'json' to search.formats"),
        ("searxng", Answer(status=429), "rate-limited. Try again later"),
        ("searxng", Answer(status=502), "is down (HTTP 502)"),
        ("searxng", Answer("<html>Log in</html>"), "did not answer with JSON"),
        ("searxng", Answer({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}), "bing: CAPTCHA"),
        ("searxng", None, "SearXNG cannot be reached"),
        ("tavily", Answer(status=401), "refused the key"),
        ("tavily", Answer(status=432), "limit of its plan"),
        ("tavily", Answer(status=429, headers={"retry-after": "7"}), "rate-limited. Try again in 7 s"),
        ("tavily", None, "Tavily cannot be reached"),
    ],
)
async def test_a_failure_says_which_it_is(use, site, engine, answer, cause):
    site.pages["/search"] = answer
    url = site.url if answer else f"http://127.0.0.1:{free_port()}"
    (told,) = await use("web_search", SEARCH, engine=engine, base_url=url)
    assert told.startswith("Error: ")
    assert cause in told
    assert "no results" not in told.lower()


@pytest.mark.parametrize("engine", ["searxng", "tavily"])
async def test_no_results_and_no_query_are_told_apart(use, site, engine):
    site.pages["/search"] = Answer({"results": []})
    told = await use("web_search", SEARCH, call("web_search", query=" "), engine=engine, base_url=site.url)
    assert told == ["The search worked, and found no results.", "Error: the query is empty"]


async def test_the_keyless_engine_says_that_it_is_cut_off(use):
    (told,) = await use("web_search", SEARCH)
    assert told.startswith("Error: The keyless search cannot reach its sites")


@pytest.mark.parametrize(
    ("config", "problem"), [({"engine": "searxng"}, "needs a URL"), ({"credential": "key"}, "takes no URL")]
)
def test_settings_that_cannot_work_are_refused(provider, config, problem):
    with pytest.raises(ConfigError, match=problem):
        validate(with_tool(provider, "web_search", **config))
