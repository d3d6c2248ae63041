import pytest

from deepnode.kit import UnreadableError, article_of, read_text, text_of

SEEN = {
    "struck": ("are <del>not</del> due, <b style='text-decoration: line-through'>9</b>", "are ~~not~~ due, **~~9~~**"),
    "raised": ("10<sup>5</sup> H<sub>2</sub>O x<sup>n</sup>", "10⁵ H₂O x^(n)"),
    "hidden": ("<p hidden>a</p>b<i style='DISPLAY: none'>c</i><template>d</template><dialog>e</dialog>", "b"),
    "folded": ("<button aria-controls=a>Why?</button><p id=a hidden>Because.</p>", "Why?\n\nBecause."),
    "details": ("<details><summary>Why?</summary>Because.</details>", "Why?\n\nBecause."),
    "tick boxes": ("<input type=checkbox checked>Yes <input type=radio>No", "☒ Yes ☐ No"),
    "fields": ("To<input value=Ann><input type=hidden value=1><input type=password value=2>", "To [Ann]"),
    "choice": ("Size<select><option>S<option selected>M</select>", "Size [M]"),
    "list": ("<ol type=I start=4><li>a<li value=9><p>b</ol><ol reversed><li>c<li>d</ol>", "IV. a\nIX. b\n\n2. c\n1. d"),
    "ruby": ("<ruby>東<rp>(</rp><rt>とう</rt>京<rt>きょう</rt></ruby>へ", "東京(とうきょう)へ"),
    "equation": (
        "<math><mfrac><mrow><mi>a</mi><mo>+</mo><msup><mi>b</mi><mn>2</mn></msup></mrow><mn>2</mn></mfrac></math>",
        "((a+b²)/2)",
    ),
    "merged cells": (
        "<table><tr><th>Plan<th>Setup<th>Monthly<tr><td colspan=2>a|b<td rowspan=2>9<tr><td>c<td>5</table>",
        "| Plan | Setup | Monthly |\n| --- | --- | --- |\n| a¦b | [merged: a¦b] | 9 |\n| c | 5 | [merged: 9] |",
    ),
    "frame": ("<iframe title='Price list' src=/p></iframe>", "[Embedded page, not shown: Price list]"),
    "after the end": ("<html><body><p>a</p></body></html><p>b&#1;</p>", "a\n\nb"),
    "empty": ("", ""),
}


@pytest.mark.parametrize("case", SEEN)
def test_a_saved_page_says_what_a_browser_shows(case):
    markup, text = SEEN[case]
    assert text_of(markup.encode(), "page.html").replace(" \n", "\n") == text


@pytest.mark.parametrize("around", ["main", "div"])
def test_a_fetched_page_keeps_the_same_marks(around):
    prose = "<p>Otters hold hands while they sleep, so that the current does not carry them apart.</p>" * 4
    cases = ("raised", "hidden", "tick boxes", "list", "ruby", "equation", "merged cells")
    body = "".join(f"<div>{SEEN[case][0]}</div>" for case in cases).replace("<p hidden>a", "<p hidden>Unseen")
    text = article_of(f"<{around}>{prose}<p>It is <s>not</s> due.</p>{body}</{around}>", "https://example.com/")["text"]
    parts = ["~~not~~", "10⁵", "☒ Yes", "IV. a", "東京(とうきょう)", "((a+b²)/2)", "| c | 5 | [merged: 9] |"]
    assert [part for part in parts if part not in text] == [], text
    assert "Unseen" not in text


@pytest.mark.parametrize(("charset", "codec"), [("windows-1250", "cp1250"), ("ISO-8859-2", "iso8859-2")])
def test_a_declared_charset_is_not_guessed_at(charset, codec):
    assert read_text(f"<meta charset={charset}><p>Cena: šč</p>".encode(codec), "page.html") == ("Cena: šč", "")


def test_a_page_is_never_cut_short_in_silence():
    with pytest.raises(UnreadableError, match="too deeply nested"):
        text_of(b"<b>" * 5000 + b"The end.", "page.html")
