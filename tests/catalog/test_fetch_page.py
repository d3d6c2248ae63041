import gzip

import pytest

from deepnode.catalog.web import requests
from tests.support.documents import docx, pdf, scan
from tests.support.replies import call
from tests.support.site import Answer, redirect

PARAGRAPH = "Otters hold hands while they sleep, so that the current does not carry them apart. " * 6
ARTICLE = f"""<!doctype html><html><head><script>track()</script></head><body><nav><a href="/">Site menu</a></nav>
<article><h1>Otters</h1><p>{PARAGRAPH}</p><p>See <a href="/more">the study</a> for more.</p></article></body></html>"""


def typed(body, kind):
    return Answer(body, headers={"content-type": kind})


def packed(body, encoding="gzip"):
    return Answer(gzip.compress(body), headers={"content-encoding": encoding})


@pytest.fixture
def fetch(use, site):
    async def run(answer, **more):
        site.pages["/page"] = answer
        fetching = call("fetch_page", url=f"{site.url}/page", **more)
        (told,) = await use("fetch_page", fetching, allowed_hosts=[site.host])
        return told

    return run


async def test_a_page_becomes_its_article_with_links_that_can_be_followed(fetch, site):
    told = await fetch(typed(ARTICLE, "text/html"))
    assert PARAGRAPH.strip() in told
    assert f"[the study]({site.url}/more)" in told
    assert not any(noise in told for noise in ("Site menu", "track()", "<p>"))


async def test_a_pages_title_and_date_reach_the_model(fetch, site):
    head = '<title>Rates rise</title><meta property="article:published_time" content="2026-03-04T10:00:00Z">'
    told = await fetch(typed(f"<html><head>{head}</head><body><p>{PARAGRAPH}</p></body></html>", "text/html"))
    assert told.startswith(f"[1] Rates rise, 2026-03-04\n{site.url}/page\n\n")


async def test_an_index_gives_its_links(fetch, site):
    links = "".join(f'<li><a href="topic/{number}">Topic {number}</a></li>' for number in range(24))
    told = await fetch(
        typed(f"<html><body><h1>Help</h1><p>Pick a topic.</p><ul>{links}</ul></body></html>", "text/html")
    )
    assert [number for number in range(24) if f"[Topic {number}]({site.url}/topic/{number})" not in told] == []


async def test_a_guessed_encoding_is_named_and_the_model_can_name_another(fetch):
    answer = typed("name\nHélène".encode("cp1252"), "text/csv")
    assert "its encoding was guessed as" in await fetch(answer)
    assert (await fetch(answer, encoding="cp1252")).partition("\n\n")[2] == "name\nHélène"


READABLE = {
    "pdf": (typed(pdf("Annual report"), "application/octet-stream"), "[Page 1]\nAnnual report"),
    "pdf that is called html": (typed(pdf("a <b> c"), "text/html"), "[Page 1]\na <b> c"),
    "charset in the header": (typed("Привет".encode("koi8-r"), "text/plain; charset=KOI8-R"), "Привет"),
    "charset in the markup": (
        typed('<html><meta charset="shift_jis"><body><p>日本語</p></body></html>'.encode("shift_jis"), "text/html"),
        "日本語",
    ),
    "xhtml": (
        typed('<?xml version="1.0" encoding="utf-8"?><html><body><p>Größe</p></body></html>', "application/xhtml+xml"),
        "Größe",
    ),
    "fragment": (typed("<p>Short.</p>", "text/html"), "Short."),
    "text that is called html": (typed("Just words.", "text/html"), "Just words."),
    "latin-1": (typed("“café”".encode("cp1252"), "text/plain; charset=iso-8859-1"), "“café”"),
    "unknown charset": (typed("Größe", "text/plain; charset=nonsense"), "Größe"),
    "json": (typed('{"a": "<b>"}', "application/json"), '{"a": "<b>"}'),
    "scan": (Answer(scan(1)), "[Page 1]\n[This page is a picture, such as a scan.]"),
    "docx": (Answer(docx("Terms of sale")), "Terms of sale"),
    "gzip": (packed(b"Unpacked."), "Unpacked."),
}


@pytest.mark.parametrize("case", READABLE)
async def test_what_is_readable_is_read(fetch, case):
    answer, text = READABLE[case]
    assert (await fetch(answer)).partition("\n\n")[2] == text


UNREADABLE = {
    "missing": (Answer(status=404), "answered 404 Not Found"),
    "image": (typed(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "image/png"), "is not text: it is image/png"),
    "binary": (Answer(bytes(range(256))), "is not text"),
    "locked": (Answer(pdf("Hidden", password="password")), "locked with a password"),
    "damaged": (Answer(b"%PDF-1.7 and no more"), "damaged"),
    "script only": (typed("<html><body><script>draw()</script></body></html>", "text/html"), "may need JavaScript"),
    "placeholder": (
        typed("<nav><a href=/>Home</a></nav><div>Loading…</div><script src=a.js></script>", "text/html"),
        'shows only "Loading…", and may need JavaScript',
    ),
    "declared huge": (Answer(headers={"content-length": str(10**10)}, stalls=True), "limit of 10 MB"),
    "huge": (Answer(b"a" * (requests.FETCH_BYTES + 1), stalls=True), "limit of 10 MB"),
    "huge once unpacked": (packed(b"a" * (requests.FETCH_BYTES + 1)), "limit of 10 MB"),
    "packed twice": (packed(gzip.compress(b"a"), "gzip, gzip"), "packed in a way that was not asked for"),
    "cut off": (Answer("half", headers={"content-length": "99"}), "broke off"),
    "circle": (redirect("/page"), "redirects more than 10 times"),
}


@pytest.mark.parametrize("case", UNREADABLE)
async def test_what_is_not_is_a_clear_error(fetch, case):
    answer, cause = UNREADABLE[case]
    told = await fetch(answer)
    assert told.startswith("Error: ")
    assert cause in told


async def test_a_page_that_never_ends_meets_the_time_limit(fetch, monkeypatch):
    monkeypatch.setattr(requests, "FETCH_SECONDS", 0.2)
    assert "within the limit of 0.2 s" in await fetch(Answer("begun", stalls=True))
