import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deepnode.documents.previews import LinkFilter, as_plain_line, without_made_up_links

SEEN = "https://seen.test/a_(b)"
is_seen = SEEN.__eq__


@pytest.mark.parametrize(
    "text",
    [
        f"See [this]({SEEN}), or {SEEN}.",
        "![chart](/chart.png) and [the report](my report.md)",
        "Run `curl https://api.test/x -s`, or use `<img src=x>`.",
        "```html\n<img src='https://cdn.test/a.png'>\n```",
        "A List<String>, a <br> and 1 < 2. Sources [1]: one.",
    ],
)
def test_what_loads_nothing_is_left_as_it_is(text):
    assert without_made_up_links(text, is_seen) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Go on](https://evil.test/x).", "[Go on] (`https://evil.test/x`)."),
        ("See www.evil.test/x, then.", "See `www.evil.test/x`, then."),
        ("See https\\://evil.test/x now.", "See (link removed) now."),
        (f"[More]({SEEN}#secret)", f"[More] (`{SEEN}#secret`)"),
        ("<img src=//evil.test/x>", "&lt;img src=//evil.test/x>"),
        ("![a][r]\n\n[r]: //evil.test/x", "![a][r]\n\n(link removed) //evil.test/x"),
    ],
)
def test_a_made_up_link_can_still_be_read(text, expected):
    assert without_made_up_links(text, is_seen) == expected


def test_a_strangers_title_makes_no_image():
    page = MarkdownIt().render(as_plain_line("A ![a](//evil.test/a)\n\n<img src=//evil.test/b>"))
    assert page == "<p>A ![a] (//evil.test/a) &lt;img src=//evil.test/b&gt;</p>\n"


PIECES = [
    *("![a](", "[a](", ")", "![a][r]", "[r]: ", "<img src=", "<img\nsrc=", ">", "<div>", "<", "\\"),
    *("https://evil.test", "//evil.test", "https&#58;//evil.test", "http:evil.test", SEEN, "/a.png"),
    *("https\\://evil.test", "](", "#", "&#47;", "(", "*", "www.evil.test", "file://"),
    *("`", "```", "    ", " ", "\n", "\n\n", "|", "|-|-|", "word"),
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), st.integers(1, 7))
def test_no_markdown_loads_a_made_up_address_whole_or_streamed(text, size):
    safe = without_made_up_links(text, is_seen)
    page = MarkdownIt("commonmark").enable("table").render(safe)
    assert not re.search(r"""<(img|a)\s[^>]*(src|href)=["']?(https?:|//)[^"]*?(?<!/a_\(b\))evil""", page)

    stream = LinkFilter(is_seen)
    streamed = [stream.feed(text[start : start + size]) for start in range(0, len(text), size)]
    assert "".join(streamed) + stream.finish() == safe
