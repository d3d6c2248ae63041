"""A test case that is made from a chat has that chat's user, and sends them nothing."""

from tests.support.replies import call
from tests.support.suites import results, run_tests


def test_a_test_sends_nothing_to_the_chat_that_it_was_made_from(bot, api, provider):
    ada = bot.start({"enable_handover": True}, ["reminders"], owners=[8])
    assert ada.ask("Remind me.") == "You said Remind me."
    case = bot.server.api.post(f"/runs/{bot.last_run()['run_id']}/case").json()
    assert case["turns"][0]["trigger"] == "chat"

    provider.script(call("schedule", text="Call back", at="in 1 minute"), call("hand_over", reason="Asked"))
    run_tests(bot.server, bot.id)
    assert results(bot.server, bot.id)[0]["draft"]["turns"][0]["status"] == "stopped"
    assert "is set" in provider.last.results[0]
    assert ada.ask("Still there?") == "You said Still there?"
    assert [each.text for each in api.sent if not each.is_quiet] == ["You said Remind me.", "You said Still there?"]
    assert bot.server.api.get("/schedules", params={"workflow": bot.id}).json() == []
