"""Any Markdown becomes messages that Telegram takes, with all of its words in order."""

import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepnode.channels.telegram.formatting import formatted
from deepnode.channels.telegram.text import split, utf16_slice
from tests.support.telegram_api import check_text


def messages(markdown):
    parts = split(formatted(markdown))
    for part in parts:
        check_text(part.text, [each.model_dump() for each in part.entities])
    return parts


def styled(part, style):
    return [utf16_slice(part.text, each.offset, each.length) for each in part.entities if each.type == style]


SHAPES = [
    *(
        "W",
        "W ",
        "**W** ",
        "*W*",
        "_W_ ",
        "__W__",
        "~~W~~",
        "`W`",
        "||W||",
        "W😀",
        "W\\",
        "&W ",
        "$W$",
        "$$W$$",
        "\\(W\\)",
    ),
    *("<W>", "</W>", "List<W>", "<!-- W -->", "\n<div>\nW\n</div>\n", "\\\\<W>", "<https://example.com/W>", "[^W]"),
    *("[W](https://example.com/W)", "[W](/W)", '[W](https://example.com "W")', "![W](https://example.com/W)"),
    *(
        "[](https://example.com/W)",
        "[W](http://localhost/W)",
        "[W][W]",
        "\n[W]: https://example.com/W\n",
        "[W](tg://W)",
    ),
    *("\n# W\n", "\n- W", "\n  - W", "\n1. W", "\n- [x] W", "\n> W", "\n> > W", "\n    W\n", "\n```py\nW\n```\n"),
    *("\n``` W W\nW\n", "\n\n| W | W |\n|---|---|\n| W | W | W |\n", "\n\nW | W\n--|--\n[W](https://a.co/W) | W\n"),
]
NOISE = [
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "*",
    "**",
    "`",
    "\n```\n",
    "|",
    "[",
    "]",
    "(",
    ")",
    "<",
    ">",
    "\n---\n",
    "\\",
    "#",
    "\t",
]
PIECES = st.sampled_from(SHAPES) | st.sampled_from(NOISE)


@settings(max_examples=400)
@given(st.lists(st.tuples(PIECES, st.sampled_from([1] * 12 + [3, 150, 700])), max_size=14))
def test_any_markdown_keeps_its_words_in_order(pieces):
    numbers = count()
    markdown = re.sub("W", lambda _: f"é{next(numbers)}é", "".join(piece * times for piece, times in pieces))
    # A fence's first word is the language of its block, and not text.
    words = re.findall(r"é\d+é", re.sub(r"```[\w#-]+\r?$", "", markdown, flags=re.MULTILINE))
    shown = iter(re.findall(r"é\d+é", "".join(part.spelled_out() for part in messages(markdown))))
    assert [word for word in words if word not in shown] == []


@given(st.text(), st.sampled_from([1, 50, 3000]))
def test_any_text_becomes_valid_messages(text, times):
    assert messages(f"{text * times} end")[-1].text


def test_formatting_becomes_entities():
    markdown = "# Title\n\n😀 **bold**, *slanted*, `code` and [a link](https://example.com/a_(b)).\n\n- one\n- [ ] two"
    (part,) = messages(markdown)
    assert part.text == "Title\n\n😀 bold, slanted, code and a link.\n\n• one\n☐ two"
    found = [styled(part, style) for style in ("bold", "italic", "code", "text_link")]
    assert found == [["Title", "bold"], ["slanted"], ["code"], ["a link"]]
    assert part.entities[-1].url == "https://example.com/a_(b)"


@pytest.mark.parametrize(
    "text",
    [
        "a_b *c",
        "List<int> and Map<K, List<V>>",
        "<div>hello</div>",
        "2*3*4",
        "__init__.py and __main__",
        "C:\\Users\\me\\.ssh",
        "a || b || c",
        "from $5 to 10$, about ~3 or ~4",
        "[the report](/report.md) at [home](http://localhost:3000)",
        "[1]: https://example.com/source",
    ],
)
def test_what_only_looks_like_markup_arrives_as_typed_beside_real_formatting(text):
    (part,) = messages(f"**Note**\n\n{text}")
    assert (part.text, styled(part, "bold")) == (f"Note\n\n{text}", ["Note"])


def test_code_is_left_alone():
    code = "if a<b || c[0](x) {\n| y = $z*2; // &amp; [k]: <T>\n}"
    (part,) = messages(f"Try:\n\n```c++\n{code}\n```")
    assert (styled(part, "pre"), part.entities[0].language) == ([code], "c++")


def test_a_table_is_aligned_and_keeps_its_links():
    (part,) = messages("| Name | Where |\n|---|---|\n| `List<int>` | [docs](https://example.com/d) |")
    (table,) = styled(part, "pre")
    assert table.splitlines()[2] == "List<int> | [docs](https://example.com/d)"


def test_numbers_are_never_changed():
    assert messages("2020. A year\n2024. Another")[0].text == "2020. A year\n2024. Another"


def test_a_long_answer_is_cut_between_paragraphs_and_keeps_a_block_whole():
    prose, code = ("A sentence of some length. " * 20).strip(), "\n\n".join(f"line_{n} = {n}" for n in range(120))
    parts = messages("\n\n".join([*[prose] * 6, f"```python\n{code}\n```", *[prose] * 7]))
    assert [block for part in parts for block in styled(part, "pre")] == [code]
    assert [part.text.endswith("length.") or part.text.endswith("119") for part in parts] == [True] * 3


def test_a_long_line_is_cut_between_words_and_never_inside_a_character():
    assert {word for part in messages("abcdefg " * 2000) for word in part.text.split()} == {"abcdefg"}
    assert "".join(part.text for part in messages("a" + "😀" * 5000)) == "a" + "😀" * 5000


def test_much_formatting_is_spread_over_messages():
    parts = messages(" ".join(f"**b{n}**" for n in range(250)))
    assert [word for part in parts for word in styled(part, "bold")] == [f"b{n}" for n in range(250)]
