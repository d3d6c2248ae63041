"""A week with the Telegram starter as it ships, on a clock that the test sets."""

from deepnode.workflow.parsing import parse_document
from deepnode.workflow.starters import starters, with_model
from tests.support.clock import moment
from tests.support.nodes import model_config
from tests.support.replies import call, task
from tests.support.telegram import Person

VOICE = b"OggS" + bytes(24) + b"OpusHead" + bytes(100)


def test_a_preference_a_recalled_fact_a_reminder_across_a_clock_change_and_a_briefing(clock, own_bot, api, provider):
    document = parse_document(with_model(starters()["telegram_assistant"], model_config(provider)).encode())
    document["nodes"][0]["config"] = {"credential": own_bot.id, "allowed_users": [7, 8]}
    # No test reaches the web.
    document["nodes"] = [node for node in document["nodes"] if node["id"] not in ("search", "fetch")]
    document["edges"] = [edge for edge in document["edges"] if edge["source"] not in ("search", "fetch")]
    document["nodes"][-1]["config"]["subagents"][0]["tools"] = []
    own_bot.server.put(document | {"id": own_bot.id, "active": True})
    own_bot.until("online")
    ada, ben, group = Person(api), Person(api, 8, first_name="Ben"), Person(api, chat=-100)

    def search(person, text):
        provider.script(call("search_conversations", query="exam"), "I have looked.")
        assert person.ask(text) == "I have looked."
        return provider.last.results[-1]

    clock.set("2040-03-20 10:00Z")
    provider.script(
        call("set_timezone", timezone="Europe/Berlin"),
        call("edit_file", file_path="/memory.md", old_string="", new_string="Is a vegetarian."),
        "Noted.",
    )
    assert ada.ask("I live in Berlin. Remember that I am a vegetarian.") == "Noted."
    assert ada.next().text == "Time zone set: Europe/Berlin\n\nNoted in memory: Is a vegetarian."
    provider.transcript = "My exam is tomorrow."
    provider.script("Good luck.")
    assert ada.ask(voice=ada.file(VOICE) | {"duration": 2, "mime_type": "audio/ogg"}) == "Good luck."

    clock.set("2040-03-22 10:00Z")
    assert "/forget" in ada.ask("/new")
    found = search(ada, "When was my exam?")
    assert found.startswith("On Tuesday 2040-03-20:")
    assert "My exam is tomorrow." in found
    assert provider.last.prefaces == ['date="Thursday 2040-03-22" zone="Europe/Berlin" user="Ada"']
    assert "Is a vegetarian." in provider.last.system
    assert search(ben, "When was the exam?") == "No earlier conversation has these words."
    assert "vegetarian" not in provider.last.text
    assert "one person's own" in search(group, "@Helper_bot When was my exam?")
    assert "vegetarian" not in provider.last.text
    group.ask("/forget@Helper_bot")
    assert "My exam is tomorrow." in search(ada, "Are you sure?")

    # Berlin's clocks go forward on Sunday the 25th.
    clock.set("2040-03-23 10:00Z")
    provider.script(
        call("schedule", text="Call the dentist", at="Monday 09:00"),
        call("schedule", text="Brief me on solar power", cron="30 7 * * *"),
        "Both are set.",
    )
    assert ada.ask("Remind me on Monday at nine to call the dentist, and brief me each morning.") == "Both are set."
    assert "Call the dentist" in ada.next().text
    due = [each["next_at"] for each in own_bot.server.api.get("/schedules").json()]
    assert due == [moment("2040-03-24 06:30Z"), moment("2040-03-26 07:00Z")]
    for time, said in [("24 06:30", "Panels."), ("25 05:30", "Cells."), ("26 05:30", "Grids."), ("26 07:00", "Call!")]:
        provider.script(said)
        clock.set(f"2040-03-{time}Z")
        assert ada.next().text == said
    assert "Mon 2040-03-26 09:00 (Europe/Berlin)" in provider.last.texts("user")[-1]

    provider.script(task("researcher", "Compare heat pumps"), "On it.", "Here is the report.")
    provider.script(call("write_file", file_path="/pumps.md", content="Air."), "Written.", to="Research the question")
    assert ada.ask("Compare heat pumps.") == "On it."
    assert ada.next().text == "Here is the report."
    assert ada.next().file == ("pumps.md", b"Air.")

    assert "I have kept 1 reminder" in ada.ask("/forget")
    assert search(ada, "When was my exam?") == "No earlier conversation has these words."
