"""Answers, progress and files, out and in."""

import threading

import pytest

from tests.support.replies import Reply, call, calls
from tests.support.servers import wait_until
from tests.support.telegram_api import MEGABYTE, RefusalError, bad_request, flood

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def plan(*statuses):
    return call("write_todos", todos=[{"content": f"Step {n}", "status": each} for n, each in enumerate(statuses)])


def attachments(bot):
    run = bot.last_run()
    address = f"/runs/{run['run_id']}/files"
    return {
        each["path"]: bot.server.api.get(address, params={"path": each["path"]}).content for each in run["attachments"]
    }


def test_markup_arrives_with_no_text_lost(bot, provider):
    provider.script("**Look:** a_b *c, List<int>\n\n| x | y |\n|---|---|\n| 1 | 2 |")
    ada = bot.start()
    assert ada.ask("hi") == "Look: a_b *c, List<int>\n\nx | y\n--+--\n1 | 2"
    assert (ada.replies[0].styled("bold"), ada.progress) == (["Look:"], [])


def test_a_long_answer_arrives_in_parts(bot, provider):
    code = "\n".join(f"value_{n:04} = 'ünï😀'" for n in range(450))
    provider.script(f"Here:\n\n```python\n{code}\n```\n\nThe end.")
    ada = bot.start()
    ada.say("hi")
    parts = [ada.next() for _ in range(3)]
    assert "\n".join(block for part in parts for block in part.styled("pre")) == code
    assert (parts[0].text[:5], parts[-1].text[-8:]) == ("Here:", "The end.")


def test_formatting_that_telegram_refuses_is_sent_plain(bot, api, provider):
    def refuse_links(method, fields):
        if fields.get("entities"):
            raise bad_request("entity URL is invalid")

    provider.script("See [this](https://example.com/a), **now**.")
    ada, api.before = bot.start(), refuse_links
    assert ada.ask("hi") == "See this (https://example.com/a), now."


def test_one_quiet_message_shows_the_plan_and_goes_when_the_answer_has_come(bot, api, provider):
    first, second = threading.Event(), threading.Event()
    later = plan("completed", "in_progress")
    later.hold = first
    provider.script(plan("in_progress", "pending"), later, Reply("Done.", hold=second))
    ada = bot.start({"enable_todos": True})
    ada.say("work")
    wait_until(lambda: ada.progress and "▸ Step 0\n○ Step 1" in ada.progress[0].text)
    first.set()
    wait_until(lambda: "✓ Step 0\n▸ Step 1" in ada.progress[0].text and "sendChatAction" in api.calls)
    second.set()
    assert ada.next().text == "Done."
    wait_until(lambda: ada.progress[0].is_deleted)
    assert len(ada.progress) == 1


def test_a_flood_wait_drops_the_progress_and_the_answer_arrives(bot, api, provider):
    first, second = threading.Event(), threading.Event()

    def flood_edits(method, fields):
        if method == "editMessageText":
            second.set()
            raise flood(3)

    later = plan("completed")
    later.hold = first
    provider.script(plan("in_progress"), later, Reply("Done.", hold=second))
    ada, api.before = bot.start({"enable_todos": True}), flood_edits
    ada.say("work")
    wait_until(lambda: ada.progress)
    first.set()
    assert (ada.next().text, api.calls.count("editMessageText")) == ("Done.", 1)


def test_written_files_arrive_as_documents(bot, provider):
    files = {"/a/report.md": "# Größe\r\n", "/b/report.md": "second", '/né "w".txt': "x", "/empty.txt": ""}
    provider.script(calls(*(call("write_file", file_path=path, content=text) for path, text in files.items())), "Done.")
    ada = bot.start({"enable_filesystem": True})
    assert ada.ask("write") == "Done."
    rest = [ada.next() for _ in files]
    sent = dict(each.file for each in rest if each.file)
    assert sent == {"report.md": "# Größe\r\n".encode(), "report-2.md": b"second", "né _w_.txt": b"x"}
    assert [each.text for each in rest if not each.file] == ["I wrote /empty.txt, which is empty."]


def test_a_document_that_telegram_refuses_does_not_hold_up_the_chat(bot, api, provider):
    def refuse_documents(method, fields):
        if method == "sendDocument":
            raise RefusalError(413, "Request Entity Too Large")

    provider.script(call("write_file", file_path="/a.md", content="x"), "Done.")
    ada, api.before = bot.start({"enable_filesystem": True}), refuse_documents
    assert (ada.ask("write"), ada.next().text[:35]) == ("Done.", "Telegram did not take the file a.md")
    assert ada.ask("hi") == "You said hi"


def test_a_note_is_told_and_its_file_is_not_sent(bot, provider):
    provider.script(call("edit_file", file_path="/memories/user.md", old_string="", new_string="Private."), "Noted.")
    ada = bot.start({"memory_files": ["/memories/user.md"]})
    assert [ada.ask("remember"), ada.next().text] == ["Noted.", "Noted in memory: Private."]
    assert ada.ask("/stop") == "Nothing is running."


def test_a_document_reaches_the_agent_through_an_outage(bot, api, provider):
    troubles = [RefusalError(502, "Bad Gateway"), ConnectionError()]

    def fail_twice(method, fields):
        if method == "download" and troubles:
            raise troubles.pop()

    provider.script(call("read_file", file_path="/uploads/notes.txt"), "Read.")
    ada, api.before = bot.start(), fail_twice
    assert ada.ask(document=ada.file(b"the secret word", "../notes.txt")) == "Read."
    assert "the secret word" in provider.last.results[0]


def test_an_album_is_one_run(bot, provider, mode):
    ada = bot.start(mode=mode)
    ada.say(photo=ada.photo(PNG + b"1"), media_group_id="g")
    ada.say(photo=ada.photo(PNG + b"2"), media_group_id="g", caption="Compare")
    assert ada.next().text.startswith("You said Compare")
    assert attachments(bot) == {"photo.jpg": PNG + b"1", "photo-2.jpg": PNG + b"2"}
    assert str(provider.last.body).count("data:image/png") == 2
    assert (ada.ask("next"), len(bot.runs())) == ("You said next", 2)


@pytest.mark.parametrize(
    "content",
    [{"voice": {"file_id": "v"}}, {"animation": {}, "document": {"file_id": "gif"}}, {"hologram": {"new": True}}],
    ids=lambda content: next(iter(content)),
)
def test_what_it_cannot_read_gets_a_polite_answer(bot, api, provider, content):
    ada = bot.start()
    api.deliver({"something_new": {}}, {"message": {"chat": "unreadable"}}, {"edited_message": ada.message("edit")})
    ada.say(pinned_message=ada.message("old"))
    assert "only read text, photos and documents" in ada.ask(**content)
    assert (ada.ask("hi"), len(provider.requests)) == ("You said hi", 1)


def test_a_file_that_cannot_be_fetched_is_explained(bot, api, provider):
    ada = bot.start()
    assert "20 MB" in ada.ask(document=ada.file(bytes(21 * MEGABYTE), "big.zip"))
    assert "could not fetch gone.txt" in ada.ask(document={"file_id": "gone", "file_name": "gone.txt"})
    assert provider.requests == []


def test_stop_does_not_wait_for_a_download(bot, api, provider):
    never = threading.Event()
    ada, api.before = bot.start(), lambda method, fields: method == "download" and never.wait(200)
    ada.say(document=ada.file(b"slow", "slow.txt"))
    assert ada.ask("/stop").startswith("Stopped because you asked")
    never.set()
    assert bot.runs() == []


def test_a_bot_api_in_local_mode_shares_only_the_bots_own_folder(bot, api, tmp_path):
    ada, own, other = bot.start(), tmp_path / api.token / "file_1.txt", tmp_path / "other.txt"
    own.parent.mkdir()
    for path in (own, other):
        path.write_text("on disk")
    ada.ask(document=ada.file(b"", "a.txt", str(own)))
    assert attachments(bot) == {"a.txt": b"on disk"}
    assert "outside the bot's folder" in ada.ask(document=ada.file(b"", "b.txt", str(other)))
