"""Every language has all the words, and each reader gets the right one."""

import ast
import re
from pathlib import Path
from string import Formatter

import pytest

from deepnode.languages.catalogues import ENGLISH, LANGUAGES, best_language, catalogue_of
from deepnode.languages.notices import Notice, joined

ROOT = Path(__file__).parents[2]
_LITERALS = re.compile(r"`[a-z]+|/[a-z]+")


def _forms(text):
    return [text] if isinstance(text, str) else text


def _placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


@pytest.fixture(scope="module")
def notices_in_source():
    """Each `Notice(...)` of the package, as its code and the names of its values."""
    sources = (path.read_text() for path in (ROOT / "nodes" / "deepnode").rglob("*.py"))
    calls = (node for source in sources if "Notice(" in source for node in ast.walk(ast.parse(source)))
    return [
        (call.args[0].value, {keyword.arg for keyword in call.keywords})
        for call in calls
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "Notice" and call.args
    ]


@pytest.mark.parametrize("section", ["notices", "page"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_language_has_every_text_with_its_placeholders_and_commands(language, section):
    english, translated = getattr(catalogue_of(ENGLISH), section), getattr(catalogue_of(language), section)
    assert list(translated) == sorted(english)
    for code, text in translated.items():
        original = _forms(english[code])[0]
        for form in _forms(text):
            assert form.strip(), code
            assert _placeholders(form) == _placeholders(original), code
            assert set(_LITERALS.findall(form)) == set(_LITERALS.findall(original)), code


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_text_with_a_count_has_each_plural_form(language):
    catalogue = catalogue_of(language)
    forms = len({catalogue.plural_form(count) for count in range(200)})
    counted = [code for code, text in catalogue.notices.items() if "count" in _placeholders(_forms(text)[0])]
    assert {code: len(_forms(catalogue.notices[code])) for code in counted} == dict.fromkeys(counted, forms)


def test_each_notice_in_the_source_has_its_text_and_its_values(notices_in_source):
    english = catalogue_of(ENGLISH).notices
    for code, values in notices_in_source:
        assert values == _placeholders(_forms(english[code])[0]), code


def test_no_text_is_kept_that_nothing_says(notices_in_source):
    english = catalogue_of(ENGLISH)
    assert set(english.notices) == {code for code, _ in notices_in_source}
    sources = [*(ROOT / "frontend/page/src").iterdir(), *(ROOT / "nodes/deepnode/publishing/page").glob("*.py")]
    page = "".join(path.read_text() for path in sources)
    assert [word for word in english.page if f'"{word}"' not in page] == []


@pytest.mark.parametrize(
    ("wishes", "language"),
    [
        ("de", "de"),
        ("pt-BR", "pt"),
        ("zh-Hans-CN,zh;q=0.9,en;q=0.8", "zh"),
        ("nl-NL, nl;q=0.9, FR;q=0.7, en;q=0.6", "fr"),
        ("en;q=0.2, ja", "ja"),
        ("es, de", "es"),
        ("de;q=0", "en"),
        ("de;q=much, ../es, fr;q=0.1", "fr"),
        ("*", "en"),
        ("", "en"),
    ],
)
def test_a_reader_gets_the_language_that_they_like_best(wishes, language):
    assert best_language(wishes) == language


@pytest.mark.parametrize(
    ("notice", "language", "text"),
    [
        (Notice("tasks_stopped", count=1), "de", "Ich habe 1 Hintergrundaufgabe gestoppt."),
        (Notice("tasks_stopped", count=1200), "de", "Ich habe 1.200 Hintergrundaufgaben gestoppt."),
        (Notice("tasks_stopped", count=2), "zh", "我已停止 2 项后台任务。"),
        (joined(Notice("stopped"), Notice("try_again")), "ja", "停止しました。もう一度お試しください。"),
        (joined(Notice("stopped"), Notice("try_again")), "en", "Stopped. Please try again."),
        (Notice("reminder_set", text="{text} {0.__class__}"), "en", "Reminder set: {text} {0.__class__}"),
    ],
)
def test_a_notice_becomes_words(notice, language, text):
    assert notice.say(language) == text
