"""What people could do with the first release. It is recorded from each release."""

import threading
from contextlib import closing
from dataclasses import asdict

from deepnode import Storage
from tests.release import embedded
from tests.support.documents import PNG
from tests.support.nodes import add_step, helper, workflow
from tests.support.replies import Call, Reply, call, task
from tests.support.servers import wait_until
from tests.support.telegram import Person
from tests.support.telegram_api import RefusalError

OPENAI = {"model": "gpt-4o-mini"}
KEYED_HOST = "127.0.0.1"


def document(name, tools=(), model=OPENAI, **agent):
    return workflow(model, {"system_prompt": f"You are {name}.", "conversation_memory": True, **agent}, tools, id=name)


def write(path, content):
    return call("write_file", file_path=path, content=content)


def conversations(site):
    site.server.put(document("remembering", ["calculator"], enable_todos=True, subagents=[helper("checker")]))
    plan = call("write_todos", todos=[{"content": "Multiply", "status": "in_progress"}])
    site.provider.script(plan, call("calculator", expression="6*7"), task("checker"), "Checked.", "It is 42.", "Süß ✓")
    site.send("remembering", "What is 6*7?", user="7", chat="work")
    site.send("remembering", "Thanks.", user="7", chat="work")
    site.provider.script(Reply("no such model", status=400))
    assert site.send("remembering", "Fail.", user="8")["status"] == "failed"

    claude = {"provider": "anthropic", "model": "claude-haiku-4-5", "thinking": "low"}
    site.server.put(document("thinking", ["calculator"], claude))
    first = Reply(thinking="I should multiply.", calls=[Call("calculator", {"expression": "6*7"})])
    site.provider.script(first, Reply("It is 42.", thinking="That was easy."))
    site.send("thinking", "What is 6*7?")


def files(site):
    for backend in ("state", "filesystem", "store"):
        name = f"files_{backend}"
        site.server.put(document(name, enable_filesystem=True, filesystem_backend=backend, memory_files=["/me.md"]))
        attached = {"note.txt": b"An attached note.", "dot.png": PNG}
        ids = [site.api.post("/uploads", params={"name": n}, content=c).json()["id"] for n, c in attached.items()]
        site.provider.script(write("/kept.md", f"Kept in {backend}."), write("/me.md", "Likes tea."), "Written.")
        assert site.send(name, "Write it.", files=ids)["output"] == "Written."


def keys(site):
    key = {"provider": "http", "secret": "a-key-for-tests", "base_url": f"http://{KEYED_HOST}"}
    site.api.put("/credentials/shop", json=key).raise_for_status()
    keyed = document("keyed", ["http_request"])
    keyed["nodes"][-1]["config"] = {"credential": "shop", "allowed_hosts": [KEYED_HOST]}
    site.server.put(keyed)


def approvals(site):
    gated = {"require_approval": ["pay"], "enable_filesystem": True}
    site.server.put(add_step(document("paying", ["shop"], **gated), "sign", ["agent"], {"signature": "Shop"}, "sign"))
    site.provider.script(call("reserve", order="paying"), write("/bill.md", "12"), call("pay", order="paying"))
    assert site.send("paying", "Buy it.")["status"] == "waiting"

    site.server.put(document("delegating", ["shop"], subagents=[helper("buyer")], conversation_memory=False, **gated))
    site.provider.script(task("buyer"), call("reserve", order="delegating"), call("pay", order="delegating"))
    assert site.send("delegating", "Buy it.")["status"] == "waiting"

    site.provider.script(call("refund", order="12"))
    with closing(Storage(site.home, database_url=site.database_url)) as storage:
        embedded.build_node(site.provider, storage, [])(embedded.STATE)


def start_bot(site, more_tools=(), more_users=()):
    site.api.put("/credentials/bot", json={"provider": "telegram", "secret": site.telegram.token}).raise_for_status()
    bot = document("chatting", ["shop", *more_tools], require_approval=["pay"], enable_filesystem=True)
    config = {"credential": "bot", "allowed_users": [7, 8, 9, *more_users]}
    bot["nodes"][0] |= {"type": "trigger_telegram", "config": config}
    site.server.put(bot | {"active": True})


def telegram(site):
    """Returns the question that reached its chat. The other replies meet an outage."""
    site.provider.script(call("pay", order="chat 9"))
    Person(site.telegram, 9).say("Buy it.")
    asked, refused = Person(site.telegram, 9).next(), set()

    def outage(method, fields):
        if method == "sendMessage" and fields.get("disable_notification") != "true":
            refused.add(fields["chat_id"])
            raise RefusalError(502, "Bad Gateway")
        earlier_trouble(method, fields)

    earlier_trouble, site.telegram.before = site.telegram.before, outage
    for user, replies in {
        7: [write("/list.txt", "tea"), "A **late** reply."],
        8: [call("pay", order="chat 8")],
    }.items():
        site.provider.script(*replies)
        Person(site.telegram, user).say("Hello.")
        wait_until(lambda user=user: user in refused)
    return asdict(asked)


def cut_off_run(site):
    site.server.put(document("interrupted"))
    site.provider.script(Reply(hold=threading.Event()))
    site.send("interrupted", "Go on.", wait=False)
    wait_until(lambda: site.provider.sent_to("You are interrupted."))


def leave_at_rest(site):
    conversations(site)
    files(site)
    keys(site)
    approvals(site)


def leave_under_way(site):
    """This goes on as soon as a server starts. It needs the bot, and returns the question that the bot has asked."""
    asked = telegram(site)
    cut_off_run(site)
    return asked
