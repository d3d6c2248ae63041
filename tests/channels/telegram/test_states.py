"""Starting and stopping a bot, and what its node says."""

import json
import os
import re
import subprocess
from contextlib import closing

import httpx
import pytest

from deepnode.spec.errors import ConfigError
from deepnode.workflow.validation import validate
from tests.support.forking import put_on_path
from tests.support.nodes import model_config, save, workflow
from tests.support.server import TOKEN
from tests.support.servers import ROOT, wait_until
from tests.support.telegram import Person
from tests.support.telegram_api import BotApi, RefusalError


def with_trigger(document, **config):
    document["nodes"][0] |= {"type": "trigger_telegram", "config": config}
    return document


def test_a_wrong_token_is_named_and_a_new_one_is_taken_at_once(bot, api):
    def store(secret):
        body = {"provider": "telegram", "secret": secret, "base_url": api.url, "replace": True}
        return bot.server.api.put(f"/credentials/{bot.id}", json=body)

    assert "not a bot token" in store("sk-something-else").json()["detail"]
    store(f"{api.id}:revoked-long-ago")
    bot.server.put(bot.document())
    bot.until("problem", "does not know this token")
    store(api.token)
    bot.until("online")
    bot.server.api.delete(f"/credentials/{bot.id}")
    bot.until("problem", "No credential has this name")
    bot.server.put(bot.document(credential=""))
    bot.until("problem", "set TELEGRAM_BOT_TOKEN")


def test_a_key_for_something_else_is_never_sent_to_telegram(bot, api):
    bot.server.api.put("/credentials/other", json={"provider": "http", "secret": api.token, "base_url": api.url})
    bot.server.put(bot.document(credential="other"))
    bot.until("problem", "Choose a bot token")
    assert api.calls == []


def test_another_poller_is_named_until_it_has_gone(bot, api):
    ada = bot.start()

    def poll_and_look():
        httpx.post(f"{api.url}/bot{api.token}/getUpdates")
        return "Another process is polling" in bot.status()["detail"]

    wait_until(poll_and_look)
    bot.until("online")
    assert ada.ask("hi") == "You said hi"


def test_an_outage_is_named_without_the_token(bot, api):
    def outage(method, fields):
        raise RefusalError(502, f"Bad Gateway for /bot{api.token}")

    api.before = outage
    bot.server.put(bot.document())
    assert api.token not in bot.until("problem", "cannot be reached")["detail"]
    api.before = lambda *_: None
    bot.until("online")


def test_a_second_workflow_does_not_take_the_bot(bot, api):
    ada = bot.start()
    bot.server.put(bot.document() | {"id": "a_copy"})
    assert f"'{bot.id}' already takes these messages" in bot.status("a_copy")["detail"]
    assert (ada.ask("hi"), len(bot.runs())) == ("You said hi", 1)
    bot.server.api.delete("/workflows/a_copy")
    assert bot.server.api.get("/workflows/a_copy/triggers").status_code == 404


def test_the_webhook_takes_only_its_secret_and_the_mode_can_change(bot, api):
    ada = bot.start(mode="webhook")
    url, secret = api.webhook["url"], api.webhook["secret_token"]
    update = {"update_id": 1, "message": ada.message("not from Telegram")}
    for headers in ({}, {"x-telegram-bot-api-secret-token": secret[:-1]}, {"authorization": f"Bearer {TOKEN}"}):
        assert httpx.post(url, json=update, headers=headers).status_code == 403
    right = {"x-telegram-bot-api-secret-token": secret}
    assert [httpx.post(url, content=body, headers=right).status_code for body in ("{", "[]")] == [422, 200]
    assert ada.ask("one") == "You said one"
    assert api.token not in url + secret
    assert "getUpdates" not in api.calls
    bot.server.put(bot.document(mode="polling"))
    wait_until(lambda: api.webhook is None)
    assert (ada.ask("two"), httpx.post(url, json=update, headers=right).status_code) == ("You said two", 403)


def test_a_public_address_that_does_not_work_is_named(bot, api):
    bot.server.put(bot.document(mode="webhook", public_url=""))
    bot.until("problem", "needs this server's public URL")
    bot.server.put(bot.document(mode="webhook", public_url="https://bot.invalid"))
    bot.until("problem", "does not take the public URL")
    ada = bot.start(mode="webhook", public_url=f"{bot.server.url}/wrong")
    ada.say("hi")
    bot.until("problem", "cannot deliver to the public URL")
    bot.start(mode="webhook")
    assert ada.next().text == "You said hi"


def test_a_process_without_the_lock_only_saves_what_its_webhook_is_sent(own_bot, api, storage, provider):
    ada, server = own_bot.start(mode="webhook"), own_bot.server
    server.kill()
    with storage.locks.take(f"telegram:{api.id}"):
        api.calls.clear()
        server.start()
        api.deliver(*({"update_id": number, "message": ada.message(str(number))} for number in (2, 1)))
        wait_until(lambda: not api.pending)
        assert own_bot.status()["name"] == "@Helper_bot"
        assert api.calls == []
        assert provider.requests == []
    assert [ada.next().text, ada.next().text] == ["You said 1", "You said 2"]


def test_aiogram_is_loaded_only_for_an_active_bot_and_a_missing_extra_is_named(own_bot, tmp_path):
    server = own_bot.server
    server.put(own_bot.document() | {"active": False})
    server.restart(PYTHONPROFILEIMPORTTIME="1")
    assert own_bot.status()["state"] == "off"
    assert (
        server.api.post(f"/workflows/{own_bot.id}/runs?wait=true", json={"text": "hi"}).json()["output"]
        == "You said hi"
    )
    assert "deepnode.triggers.supervisor" in server.log.read_text()
    assert "aiogram" not in server.log.read_text()
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['aiogram'] = None")
    server.restart(PYTHONPROFILEIMPORTTIME="", PYTHONPATH=str(tmp_path))
    server.put(own_bot.document())
    own_bot.until("problem", "pip install '.[telegram]'")


def test_the_how_to_works(server, api, provider, tmp_path):
    """With a stored token, and then with the environment's. The Bot API's address is the environment's."""
    page = (ROOT / "docs/telegram.md").read_text()
    server.restart(
        TELEGRAM_BOT_TOKEN=api.token,
        DEEPNODE_TELEGRAM_API_URL=api.url,
        OPENAI_API_KEY="sk-from-the-docs",
        OPENAI_BASE_URL=provider.url,
    )
    script = "\n".join(re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    environment = os.environ | server.environment
    environment["PATH"] = put_on_path(tmp_path)
    command = "set -e\n" + script.replace("127.0.0.1:8765", f"127.0.0.1:{server.port}")
    printed = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert printed.returncode == 0, printed.stderr
    assert '"state"' in printed.stdout, printed.stderr
    ada = Person(api, 123456789)
    assert ada.ask("hi") == "ok"
    document = server.api.get("/workflows/telegram_assistant").json()
    document["nodes"][0]["config"]["credential"] = ""
    server.put(document)
    server.api.delete("/credentials/telegram").raise_for_status()
    assert ada.ask("again") == "ok"
    assert api.token not in json.dumps([document, [request.body for request in provider.requests]])


def test_it_runs_in_a_terminal_without_a_token(cli, provider, tmp_path):
    done = cli("run", save(with_trigger(workflow(model_config(provider))), tmp_path), "-m", "hi")
    assert (done.returncode, done.stdout.strip()) == (0, "ok")


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (7, ["7"]),
        ("7, @Ada", ["7", "@ada"]),
        ("123456789 @Ada 987654321", ["123456789", "@ada", "987654321"]),
        ([" 7 ", "@ada_l", "https://t.me/Grace"], ["7", "@ada_l", "@grace"]),
    ],
)
def test_allowed_users_are_read_as_people_write_them(given, read):
    assert (
        validate(with_trigger(workflow({"model": "m"}), allowed_users=given)).nodes["chat"].config.allowed_users == read
    )


@pytest.mark.parametrize("given", ["*", "Ada", "Ada Lovelace", "-100123", "123456:AAE-a-pasted-token", "@"])
def test_what_names_no_user_is_skipped_with_a_warning(given):
    valid = validate(with_trigger(workflow({"model": "m"}), allowed_users=[7, given]))
    (warning,) = [each for each in valid.warnings if each.code == "skipped"]
    assert warning.setting == "allowed_users[1]"
    assert "pasted" not in str(warning)


@pytest.mark.parametrize("setting", ["allowed_users", "owners"])
@pytest.mark.parametrize(
    "number", ["+49 170 1234567", "49 170 1234567", "0170 1234567", "(555) 123 4567", "98765 43210", "1,234,567"]
)
def test_a_number_that_is_written_in_groups_lets_nobody_in(setting, number):
    valid = validate(with_trigger(workflow({"model": "m"}), **{setting: [number]}))
    assert not any(getattr(valid.nodes["chat"].config, setting))
    assert [each.setting for each in valid.warnings if each.code == "skipped"] == [f"{setting}[0]"]


def test_a_token_that_is_pasted_among_the_users_is_not_saved(bot, api):
    refused = bot.server.api.put(f"/workflows/{bot.id}", json=bot.document(allowed_users=[7, api.token]))
    assert refused.status_code == 422
    assert "store it as a credential" in refused.text
    assert api.token not in refused.text
    assert bot.server.api.get(f"/workflows/{bot.id}").status_code == 404


def test_a_bot_whose_model_has_no_key_is_not_shown_as_online(bot):
    document = bot.document()
    document["nodes"][1]["config"] = {"model": "gpt-4o"}
    bot.server.put(document)
    assert bot.until("problem", "The workflow has problems")["name"]


def test_a_trigger_that_is_wired_to_nothing_is_a_problem():
    document = workflow({"model": "m"})
    document["nodes"].append({"id": "bot", "type": "trigger_telegram"})
    with pytest.raises(ConfigError, match="node 'bot': its messages go nowhere"):
        validate(document)


def test_two_bots_of_one_workflow_each_start_their_own_branch(bot, api):
    with closing(BotApi()) as other:
        key = {"provider": "telegram", "secret": other.token, "base_url": other.url}
        bot.server.api.put("/credentials/second", json=key).raise_for_status()
        ada, document = bot.start(), bot.document()
        document["nodes"] += [
            {"id": "second", "type": "trigger_telegram", "config": {"credential": "second", "allowed_users": [7]}},
            {"id": "closed", "type": "reply", "config": {"text": "We are closed."}},
        ]
        document["edges"].append({"source": "second", "target": "closed"})
        bot.server.put(document)
        assert (Person(other, 7).ask("hi"), ada.ask("hi")) == ("We are closed.", "You said hi")
        bot.server.put(bot.document())
