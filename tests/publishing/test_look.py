"""The public page's title, greeting, suggestions, colour and language."""

import json
from itertools import product

import httpx
import pytest
from bs4 import BeautifulSoup

from deepnode import ConfigError
from deepnode.catalog.trigger_chat import ChatConfig
from deepnode.publishing.page.palette import palette_of
from deepnode.spec.config import parse_config
from tests.support.nodes import made_public, model_config, workflow

INSIDE = {"name": "Refund bot, try 3", "description": "Never give more than 20."}


@pytest.fixture
def publish(server, provider):
    return lambda **look: server.put(made_public(workflow(model_config(provider)) | INSIDE, **look))


def fetch(server, path="", language="en"):
    return httpx.get(f"{server.url}/c/helper{path}", headers={"accept-language": language}, timeout=60)


def page_and_look(server, language="en"):
    page = BeautifulSoup(fetch(server, language=language).text, "lxml")
    return page, json.loads(page.find(id="look").string)


def test_a_title_hides_the_workflows_own_name_and_description(server, publish, visitor):
    publish()
    page, look = page_and_look(server)
    assert page.title.string == INSIDE["name"]
    assert look["description"] == INSIDE["description"]
    publish(title="Acme help")
    assert page_and_look(server)[0].title.string == "Acme help"
    for reply in (fetch(server), fetch(server, "/embed.js"), visitor().get("/conversation")):
        assert [text for text in INSIDE.values() if text in reply.text] == []


def test_the_owners_texts_stay_text(server, publish):
    markup = '</title></script><!-- <script>alert(1)</script><html lang="en">'
    publish(title=markup, greeting=markup, suggestions=[markup])
    page, look = page_and_look(server)
    assert page.title.string == markup
    assert look["greeting"] == markup
    assert look["suggestions"] == [markup]
    assert [script.get("type") for script in page("script")] == ["application/json", "module"]


@pytest.mark.parametrize(
    ("setting", "language", "send", "close", "refusal"),
    [("auto", "de", "Senden", "Schließen", "Die Nachricht ist leer"), ("fr", "fr", "Envoyer", "Fermer", "est vide")],
)
def test_the_language_is_the_visitors_unless_it_is_fixed(
    server, publish, visitor, setting, language, send, close, refusal
):
    publish(language=setting, color="#FC0")
    page, look = page_and_look(server, "de-CH")
    assert page.html["lang"] == language
    assert look["words"]["send"] == send
    launcher = fetch(server, "/embed.js", "de-CH").text
    assert json.dumps(close) in launcher
    assert '"color": "#ffcc00", "textColor": "#000000"' in launcher
    assert refusal in visitor().post("/messages", json={}, headers={"accept-language": "de"}).json()["detail"]


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("color", "red", "three or six hex digits"),
        ("color", "#fff;background:url(//example.com)", "three or six hex digits"),
        ("color", '#fff"><script>', "three or six hex digits"),
        ("color", "#ffffff00", "three or six hex digits"),
        ("language", "Klingon", "auto"),
        ("title", "x" * 81, "at most 80 characters"),
        ("suggestions", ["x"] * 7, "6"),
        ("suggestions", ["x" * 121], "at most 120 characters"),
    ],
)
def test_a_wrong_value_is_named_at_its_field(setting, value, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        parse_config(ChatConfig, {setting: value})
    assert raised.value.problems[0].setting.startswith(setting)


def contrast(*colors):
    def luminance(color):
        shares = (channel / 255 for channel in bytes.fromhex(color[1:]))
        linear = (share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares)
        return sum(weight * each for weight, each in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    darker, lighter = sorted(map(luminance, colors))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize(("is_dark", "backgrounds"), [(False, ["#ffffff", "#f2f2f7"]), (True, ["#191922", "#262633"])])
def test_any_colour_stays_readable(is_dark, backgrounds):
    for channels in product(range(0, 256, 17), repeat=3):
        palette = palette_of(color := f"#{bytes(channels).hex()}", is_dark=is_dark)
        assert contrast(palette.on_fill, palette.fill) >= 4.5, color
        assert min(contrast(palette.accent, each) for each in backgrounds) >= 4.5, color
        assert contrast(palette.fill, backgrounds[0]) >= 1.25, color


def test_a_colour_that_can_be_seen_is_used_as_it_is():
    assert palette_of("#0f766e", is_dark=False).fill == "#0f766e"
    assert palette_of("#0f766e", is_dark=True).fill == "#0f766e"
