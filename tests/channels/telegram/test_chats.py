"""Who is served, what is remembered, and the commands."""

import threading

from tests.support.replies import Reply, call, failure
from tests.support.servers import wait_until
from tests.support.telegram import Person

MEMORY = {"conversation_memory": True}
GROUP = -1001234567890


def test_it_answers_and_remembers_until_new(bot, api, provider, mode):
    ada = bot.start(MEMORY, mode=mode)
    assert [ada.ask("one"), ada.ask("{{ 7*7 }}")] == ["You said one", "You said {{ 7*7 }}"]
    assert provider.last.texts("user") == ["one", "{{ 7*7 }}"]
    assert bot.last_run()["nodes"]["agent"]["thread_id"] == f"telegram-7:7:{bot.id}"
    expected = {"state": "online", "detail": "", "name": "@Helper_bot", "facts": {"strangers": []}}
    assert {key: bot.status()[key] for key in expected} == expected
    cost = ada.ask("/cost")
    assert "2 messages:\n220 tokens" in cost
    assert "The last message:\n110 tokens" in cost
    assert "new conversation" in ada.ask("/new")
    assert "cost nothing" in ada.ask("/cost")
    ada.ask("three")
    assert provider.last.texts("user") == ["three"]


def test_commands_cost_no_model_call(bot, api, provider):
    ada = bot.start()
    assert ada.ask("/start from-a-link") == ada.ask("/HELP@helper_bot")
    assert all(f"/{name}" in ada.replies[0].text for name in ("new", "stop", "cost"))
    assert ada.ask("/stop") == "Nothing is running."
    assert (provider.requests, api.commands) == ([], ["new", "forget", "stop", "tasks", "cost", "help"])
    assert ada.ask("/etc/hosts is what?") == "You said /etc/hosts is what?"


def test_a_stranger_is_told_their_id_and_can_be_let_in(bot, api, provider):
    bot.start(allowed_users=["@Grace"])
    stranger, grace = Person(api, 5_000_000_000, first_name="<b>Eve</b>"), Person(api, 9, username="grACE")
    stranger.say("hello")
    assert stranger.next().styled("code") == ["5000000000"]
    assert [(each["id"], each["name"]) for each in bot.strangers()] == [("5000000000", "<b>Eve</b>")]
    assert (provider.requests, bot.runs()) == ([], [])
    assert grace.ask("hi") == "You said hi"
    connections = api.calls.count("getMe")
    bot.start(allowed_users="@grace, 5000000000")
    assert (stranger.ask("again"), bot.strangers()) == ("You said again", [])
    assert api.calls.count("getMe") == connections


def test_nobody_is_served_unless_listed_or_the_bot_is_opened(bot, api):
    ada = bot.start(allowed_users=[])
    assert "private" in ada.ask("/start")
    bot.start(allowed_users=[], allow_everyone=True)
    assert ada.ask("hi") == "You said hi"


def test_in_a_group_it_answers_only_what_is_for_it(bot, api, provider):
    bot.start(MEMORY)
    ada, grace = Person(api, 7, GROUP), Person(api, 8, GROUP)
    for text in ("chatter", "/help@other_bot", "/weather", "@Helper_bot_fan hi"):
        ada.say(text)
    ada.say(sticker={"file_id": "s"})
    Person(api, 99, GROUP).say("a stranger chats")
    asked = ada.say("@helper_bot, 😀 one")
    answer = ada.next()
    assert (answer.text, answer.reply_to) == ("You said 😀 one", asked["message_id"])
    # Outside a forum, a reply has a thread id that is no topic.
    earlier = ada.message(answer.text, **{"from": api.user})
    assert ada.ask("two", reply_to_message=earlier, message_thread_id=answer.id) == "You said two"
    assert provider.last.texts("user") == ["😀 one", "two"]
    grace.say("😀 is that so, @Helper_bot?", reply_to_message=ada.message("Paris is big"))
    ada.next()
    assert provider.last.texts("user") == ["> Paris is big\n\n😀 is that so, @Helper_bot?"]
    assert "2 messages" in ada.ask("/cost@Helper_bot")
    anonymous = {"from": {"id": 1087968824, "is_bot": True}, "sender_chat": {"id": GROUP, "type": "supergroup"}}
    assert "cannot tell who" in ada.ask("@Helper_bot hi", **anonymous)
    assert (len(bot.runs()), len(ada.replies), bot.strangers()) == (3, 5, [])


def test_each_topic_has_its_own_memory(bot, api, provider):
    bot.start(MEMORY)
    first, second = Person(api, 7, GROUP, topic=11), Person(api, 7, GROUP, topic=22)
    first.say("chatter in a topic that the bot opened")
    assert [first.ask("@Helper_bot a"), second.ask("@Helper_bot b")] == ["You said a", "You said b"]
    assert provider.last.texts("user") == ["b"]
    assert bot.last_run()["nodes"]["agent"]["thread_id"] == f"telegram-7:{GROUP}/22:{bot.id}"


def test_in_a_group_a_mention_inside_a_rich_message_is_answered(bot, api):
    def listing(mention):
        item = {"label": "1.", "blocks": [{"type": "paragraph", "text": ["Ask ", {"type": "bold", "text": mention}]}]}
        return {"blocks": [{"type": "list", "items": [item]}]}

    bot.start()
    ada = Person(api, 7, GROUP)
    ada.say(rich_message=listing({"type": "mention", "text": "@other_bot", "username": "other_bot"}))
    by_name = {"type": "mention", "text": "@helper_bot", "username": "helper_bot"}
    assert ada.ask(rich_message=listing(by_name)).endswith("Ask @helper_bot")
    assert ada.ask(rich_message=listing({"type": "text_mention", "text": "you", "user": api.user})).endswith("Ask you")
    assert len(bot.runs()) == 2


def test_memory_and_a_pending_answer_follow_a_group_to_its_new_id(bot, api, provider):
    bot.start(MEMORY)
    before, after, hold = Person(api, 7, -55), Person(api, 7, GROUP), threading.Event()
    provider.script(Reply("Late.", hold=hold))
    before.say("@Helper_bot one")
    provider.wait_for(1)
    api.moved[-55] = GROUP
    before.say(migrate_to_chat_id=GROUP)
    after.say(migrate_from_chat_id=-55)
    hold.set()
    assert (after.next().text, after.ask("@Helper_bot two")) == ("Late.", "You said two")
    assert provider.last.texts("user") == ["one", "two"]


def test_stop_ends_a_slow_tool_and_the_queue_behind_it(bot, api, provider, mode):
    ada = bot.start(MEMORY, ["slow"], mode=mode)
    provider.script(call("slow", what="the archive"))
    for text in ("work", "queued"):
        ada.say(text)
    wait_until(lambda: any("slow: the archive" in each.text for each in ada.progress))
    ada.say("/stop")
    assert [ada.next().text[:25] for _ in range(2)] == ["Stopped because you asked"] * 2
    assert ([run["status"] for run in bot.runs()], len(provider.requests)) == (["stopped"] * 2, 1)
    assert ada.ask("hi") == "You said hi"


def test_a_failed_run_is_told_plainly(bot, api, provider):
    ada = bot.start()
    provider.script(*[failure(400, f"no, {api.token}\n  File app.py, line 1")] * 2)
    told = ada.ask("hi")
    assert told.startswith("Sorry, I could not finish that.")
    assert "[secret]" in told
    assert api.token not in told
    assert "app.py" not in told
    bot.start(allow_everyone=True)
    assert Person(api, 50).ask("hi") == "Sorry, I could not finish that. Please try again."


def test_a_workflow_in_the_middle_of_an_edit_says_so(bot, api):
    ada, document = bot.start(), bot.document()
    bot.server.put(document | {"edges": []})
    bot.until("problem", "workflow has problems")
    assert "out of order" in ada.ask("hi")
    bot.start()
    assert ada.ask("hi") == "You said hi"
