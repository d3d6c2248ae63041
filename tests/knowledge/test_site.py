import asyncio
import gzip
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from deepnode.knowledge.config import KnowledgeConfig
from deepnode.knowledge.documents import Documents
from deepnode.knowledge.site import crawl, stored
from deepnode.knowledge.site.refreshing import refresh
from deepnode.spec.stand_ins import StandIns
from deepnode.storage.node_files import erase_node_files, has_node_files
from deepnode.storage.trial import TrialStorage
from deepnode.workflow.building import build_context
from tests.support.documents import pdf
from tests.support.help_centre import HelpCentre, html_page, links
from tests.support.replies import call
from tests.support.servers import wait_until
from tests.support.site import Answer, Site, redirect, with_tool

NODE = "/workflows/helper/nodes/knowledge"


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def centre(site):
    return HelpCentre(site, 3)


@pytest.fixture
def read(storage, centre):
    """Reads the site to its end. Returns the text of each page that is kept, by its path below /help/."""
    documents = Documents(
        KnowledgeConfig(site=centre.url), build_context("knowledge", "helper", storage.home, storage, {})
    )

    def run():
        refresh(documents.site, documents, at_once=True).done.result()
        run.state = documents.site.state()
        found = ((documents.page_at(path), documents.find(path)) for path in documents.sizes())
        return {page.url.removeprefix(centre.url): text.read().decode() for page, text in found}

    run.documents = documents
    return run


@pytest.fixture
def held(centre, monkeypatch):
    """The centre answers for this path only once the returned event is set."""
    released, usual = threading.Event(), centre.get

    def hold(held_path):
        def get(path, default):
            if path == held_path:
                released.wait()
            return usual(path, default)

        monkeypatch.setattr(centre, "get", get)
        centre.site.visits.clear()
        return released

    yield hold
    released.set()


def test_it_keeps_to_its_url_and_to_robots_txt_also_after_a_redirect(read, centre):
    with Site() as other:
        centre["/robots.txt"] = Answer("User-agent: *\nDisallow: /help/*secret")
        moved = {"out": "/shop", "away": f"{other.url}/help/", "in": "/help/a-secret", "moved": "/help/article-0"}
        centre.update({f"/help/{name}": redirect(target) for name, target in moved.items()})
        strays = ("/helpers", "%2e%2e/shop", f"{other.url}/help/", "logo.png", "http://[", "secret")
        centre["/help/"] = html_page("Help", links(*moved, *strays))
        assert read().keys() == {"", "article-0"}
        assert other.visits == []
    besides_sitemaps = {path for path in centre.asked() if not path.endswith("/sitemap.xml")}
    assert besides_sitemaps == {"/robots.txt", "/help/", "/help/article-0", *(f"/help/{name}" for name in moved)}
    assert "robots.txt does not allow" in read.state.problems[f"{centre.url}secret"]


def test_a_sitemap_finds_what_no_link_does_and_a_bad_page_spoils_no_other(read, centre, site):
    pages = {
        "größe.pdf": Answer(pdf("Sizes")),
        "locked.pdf": Answer(pdf("x", password="p")),
        "app": Answer("<html><p>Loading…</p><script></script>"),
        "private": html_page("Private", "Not for search", "<meta name=robots content=noindex>"),
    }
    centre.update({f"/help/{name.replace('öß', '%C3%B6%C3%9F')}": answer for name, answer in pages.items()})
    listed = "".join(f"<url><loc>{centre.url}{name}</loc></url>" for name in (*pages, "gone", "article-1?view=2"))
    centre["/robots.txt"] = Answer(f"Sitemap: {site.url}/all.xml")
    centre["/all.xml"] = Answer(f"<sitemapindex><sitemap><loc>{site.url}/1.xml.gz</loc></sitemap></sitemapindex>")
    centre["/1.xml.gz"] = Answer(gzip.compress(f"<urlset>{listed}</urlset>".encode()))
    kept = read()
    assert kept.keys() == {"", "article-0", "article-1", "article-2", "gr%C3%B6%C3%9Fe.pdf"}
    assert kept["article-1"] == "# Article 1\n\nIt is about topic1x."
    causes = {"locked.pdf": "password", "app": "JavaScript", "private": "not to be indexed", "gone": "404"}
    assert [name for name, cause in causes.items() if cause not in read.state.problems[centre.url + name]] == []


FAILURES = {
    "robots.txt is down": lambda centre: {"/robots.txt": Answer(status=503)},
    "all is down": lambda centre: dict.fromkeys(centre, Answer(status=500)),
    "all is missing": lambda centre: dict.fromkeys(centre, Answer(status=404)),
    "it has moved": lambda centre: dict.fromkeys(centre, redirect("/support/")),
    "maintenance": lambda centre: dict.fromkeys(centre, html_page("Sorry", "We are back soon.")),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failed_refresh_keeps_the_old_pages(read, centre, case):
    before = read()
    centre.update(FAILURES[case](centre))
    after = read()
    assert after.keys() == before.keys()
    assert after["article-2"] == before["article-2"]
    assert read.state.failure


@pytest.mark.databases("sqlite", "postgres")
def test_a_page_that_fails_keeps_its_text_and_one_that_is_gone_does_not(read, centre):
    before = read()
    centre.update({"/help/article-0": Answer(status=500), "/help/article-1": Answer(status=410)})
    del before["article-1"]
    assert read() == before
    assert read.state.failure == ""


def test_it_stops_at_the_limit_with_the_same_pages_each_time(read, monkeypatch):
    monkeypatch.setattr(crawl, "MOST_PAGES", 2)
    assert read().keys() == read().keys() == {"", "article-0"}
    assert read.state.is_cut_short


def test_a_workflow_that_is_erased_meanwhile_gets_no_more_pages(read, centre, held, storage):
    released = held("/help/article-1")
    reading = refresh(read.documents.site, read.documents)
    wait_until(lambda: "/help/article-1" in centre.asked())
    erase_node_files(storage, "helper")
    released.set()
    reading.done.result()
    assert not has_node_files(storage, "helper")


def test_a_workflow_that_is_erased_during_the_last_request_gets_no_new_index(read, centre, held, storage):
    centre["/help/article-1"] = html_page("Returns", f"<p>Send a kayak back within 30 days.</p>{links('gone')}")
    released = held("/help/gone")
    reading = refresh(read.documents.site, read.documents)
    wait_until(lambda: "/help/gone" in centre.asked())
    erase_node_files(storage, "helper")
    released.set()
    reading.done.result()
    assert not read.documents.index_file.parent.exists()


async def test_a_search_starts_a_refresh_when_it_is_due_and_does_not_wait_for_it(send, provider, read, centre, held):
    async def found(hours):
        provider.script(call("search_knowledge", query="topic1x"))
        run = await send(with_tool(provider, "knowledge", site=centre.url, refresh_hours=hours))
        return run.nodes["agent"].sources[0].url

    await asyncio.to_thread(read)
    released = held("/robots.txt")
    assert await found(24) == f"{centre.url}article-1"
    assert not read.documents.site.state().is_unfinished
    assert await found(1e-9) == f"{centre.url}article-1"
    assert read.documents.site.state().is_unfinished
    reading = refresh(read.documents.site, read.documents)
    released.set()
    await asyncio.wrap_future(reading.done)


def test_a_test_case_sees_the_pages_and_reads_none(read, centre, storage):
    kept, requests = read(), len(centre.asked())
    with closing(TrialStorage(storage, StandIns({}))) as trial:
        context = build_context("knowledge", "helper", storage.home, trial, {})
        documents = Documents(KnowledgeConfig(site=centre.url), context)
        assert refresh(documents.site, documents, at_once=True) is None
        assert len(documents.sizes()) == len(kept)
    assert len(centre.asked()) == requests


def test_its_pages_are_outside_text_unless_the_owner_trusts_them():
    assert KnowledgeConfig().is_trusted()
    assert not KnowledgeConfig(site="https://example.com").is_trusted()
    assert KnowledgeConfig(site="https://example.com", trusted=True).is_trusted()


def when_read(server):
    def status():
        site = server.api.get(f"{NODE}/index").json()["site"]
        return not site["is_reading"] and site

    return wait_until(status, seconds=200)


@pytest.mark.slow
def test_a_help_centre_is_read_through_a_kill_and_read_again_and_a_guest_gets_the_link(server, provider, site):
    def ask(query):
        provider.script(call("search_knowledge", query=query), "See [1].")
        key = server.api.post("/keys", json={"name": query, "workflow_id": "helper", "role": "guest"}).json()["key"]
        guest = {"authorization": f"Bearer {key}"}
        asked = server.api.post("/workflows/helper/runs?wait=true", json={"text": query}, headers=guest)
        return [source["label"] for source in asked.json()["sources"]]

    centre = HelpCentre(site, 199)
    server.put(with_tool(provider, "knowledge", site=centre.url))
    assert when_read(server)["read_at"] is None
    assert centre.asked() == []

    usual, centre["/help/article-100"] = centre["/help/article-100"], Answer(stalls=True)
    server.api.post(f"{NODE}/site/refresh").raise_for_status()
    wait_until(lambda: "/help/article-100" in centre.asked(), seconds=200)
    server.kill()
    centre["/help/article-100"] = usual
    server.start()
    assert when_read(server)["pages"] == 200
    assert centre.asked().count("/help/article-99") == 1
    assert ask("topic150x") == [f"{centre.url}article-150"]

    centre["/help/article-7"] = html_page("Returns", f"<p>Send a kayak back within 30 days.</p>{links('new')}")
    centre["/help/new"] = html_page("Paddles", "<p>A paddle has a warranty.</p>")
    del centre["/help/article-150"]
    server.api.post(f"{NODE}/site/refresh").raise_for_status()
    assert when_read(server)["problems"].keys() == {f"{centre.url}article-150"}
    assert centre.unchanged == 198
    assert ask("kayak") == [f"{centre.url}article-7"]
    assert ask("paddle warranty") == [f"{centre.url}new"]
    assert f"{centre.url}article-150" not in ask("topic150x")


@pytest.mark.parametrize(("seconds_kept", "pages_left"), [(3600, 4), (-3600, 0)])
def test_an_earlier_sites_pages_go_once_it_has_long_been_due(storage, centre, monkeypatch, seconds_kept, pages_left):
    def read(url):
        documents = Documents(
            KnowledgeConfig(site=url), build_context("knowledge", "helper", storage.home, storage, {})
        )
        refresh(documents.site, documents, at_once=True).done.result()
        return documents

    earlier = read(centre.url)
    due = time.time() + earlier.site.refresh_hours * 3600
    monkeypatch.setattr(stored, "time", SimpleNamespace(time=lambda: due + stored._UNUSED_SECONDS - seconds_kept))
    assert len(read(f"{centre.url}article-0").sizes()) == 1
    assert len(earlier.sizes()) == pages_left
