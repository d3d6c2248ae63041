"""What people could do with the second release, and not with the first."""

import base64
import re
import threading
from urllib.parse import parse_qs, urlsplit

from tests.release import ticket_server
from tests.release.recording.first_features import document, start_bot, write
from tests.support.nodes import add_trigger, helper, made_public
from tests.support.replies import Reply, call, failure, task
from tests.support.servers import wait_until
from tests.support.telegram import Person

STOPPED_CLOCK = """
from deepnode.expressions import cron

cron.now = lambda: 1_600_000_000.0
"""
DUE_BY_NOW = "2021-01-01 09:00"
TELEGRAM_FILES = {"slow-file": "A slow file."}


def stop_the_clock_of_schedules(site):
    """At September 2020. What is set for 2021 then does not run in the recording, and is due in every test."""
    with (site.folder / "my_nodes.py").open("a") as package:
        package.write(STOPPED_CLOCK)


def pauses(site):
    site.server.put(document("asking", ["shop"], enable_questions=True))
    for user in ("presses", "writes"):
        ask = call("ask_user", question="Which day?", options=["Friday", "Monday"])
        site.provider.script(call("reserve", order=user), ask)
        yield f"question to one who {user}", site.send("asking", "Book it.", user=user)

    site.server.put(document("owned", ["shop"], require_approval=["pay"], approver="owner"))
    site.provider.script(call("pay", order="owned"))
    yield "waits for the owner", site.send("owned", "Buy it.")
    yield "queued behind the owner", site.send("owned", "And a receipt.", wait=False)

    site.server.put(document("half_decided", ["shop"], require_approval=["pay"]))
    site.provider.script(Reply(calls=[*call("pay", order="first half").calls, *call("pay", order="second half").calls]))
    run = site.send("half_decided", "Buy both.")
    site.server.decide(run).raise_for_status()
    yield "half decided", run


def start_task(site, name, *replies):
    """Returns the task's run."""
    subagents = [helper(f"{name}_scout", background=True)]
    site.server.put(document(name, ["shop"], subagents=subagents, enable_filesystem=True, require_approval=["pay"]))
    site.script(name, task(f"{name}_scout"), "On it.", "Here is the report.")
    site.script(f"the {name}_scout", *replies)
    [started] = site.server.run(site.send(name, "Look into it."))["tasks"]
    return started


def tasks(site):
    yield "finished task", start_task(site, "reported", write("/found.md", "gold"), "I found gold.")
    yield "report of a finished task", site.server.runs(3, "reported")[-1]
    yield "failed task", start_task(site, "misreported", failure(400, "no such model"))
    yield "report of a failed task", site.server.runs(3, "misreported")[-1]
    waiting = start_task(site, "pausing", call("reserve", order="task"), call("pay", order="task"))
    yield "waiting task", site.server.run(waiting)


def later_reminder(site):
    site.server.put(document("planning", ["reminders"]))
    site.provider.script(call("schedule", text="Open the time capsule", at="2200-01-01 09:00"), "It is set.")
    site.send("planning", "Remind me.")


def access_keys(site):
    site.server.put(document("published", ["shop"], enable_filesystem=True, require_approval=["pay"]))
    key = site.server.new_key("published")["key"]
    site.provider.script(write("/offer.md", "Two for one."), "Hello, Ada.")
    reply = site.complete(key, [{"role": "user", "content": "I am Ada."}], chat="remembered")
    [link] = re.findall(r"/v1/files/[^)]+", reply)

    history = [{"role": "user", "content": "Buy it."}]
    site.provider.script(call("pay", order="by key"))
    history.append({"role": "assistant", "content": site.complete(key, history)})
    return {"access_key": key, "signed_link": link, "client_history": history}


def sign_in(site):
    with ticket_server.ticket_server():
        asked = {"name": "tickets", "url": ticket_server.URL, "redirect_uri": f"{site.server.url}/"}
        begun = site.api.post("/sign-ins", json=asked).raise_for_status().json()
        [state] = parse_qs(urlsplit(begun["address"]).query)["state"]
        returned = {"ticket": begun["ticket"], "state": state, "code": ticket_server.CODE}
        site.api.post("/sign-in-returns", json=returned).raise_for_status()
        assert ticket_server.read_ticket(site)["ok"]


def knowledge(site):
    site.server.put(document("knowing", ["knowledge"]))
    for path, text in {"/refunds.md": "Refunds take 14 days.", "/shipping.md": "Parcels leave on Mondays."}.items():
        site.api.put("/workflows/knowing/nodes/knowledge/file", params={"path": path}, content=text).raise_for_status()
    site.provider.script(call("search_knowledge", query="refunds"), "In 14 days [1].")
    assert site.send("knowing", "When is my refund due?")["nodes"]["agent"]["sources"]


def public_page(site):
    site.server.put(made_public(document("public", enable_filesystem=True)))
    site.provider.script(write("/receipt.txt", "Paid 12."), write("/notes.md", "Internal."), "[Receipt](/receipt.txt)")
    attached = {"name": "order.txt", "content": base64.b64encode(b"Order 12.").decode()}
    for message in ({"text": "My receipt, please.", "files": [attached]}, {"text": "Thanks."}):
        sent = site.as_visitor("POST", "/messages", json=message).raise_for_status().json()
        site.server.run({"run_id": sent["id"]})
    return {"visitor_turns": site.as_visitor("GET", "/conversation").json()["turns"]}


def leave_at_rest(site):
    """Returns what the tests need to know, with the runs by their labels."""
    runs = dict(pauses(site)) | dict(tasks(site))
    later_reminder(site)
    sign_in(site)
    knowledge(site)
    return {"runs": runs, "telegram_files": TELEGRAM_FILES} | access_keys(site) | public_page(site)


def paths_to_read(site):
    yield from ("/schedules?workflow=planning", "/workflows/knowing/nodes/knowledge/files")
    yield "/workflows/knowing/nodes/knowledge/file?path=/refunds.md"
    for workflow in site.read("/workflows"):
        yield from (f"/usage?workflow={workflow['id']}&by={grouping}" for grouping in ("day", "user", "model"))


def due_schedules(site):
    site.server.put(document("reminding", ["reminders"]))
    site.provider.script(call("schedule", text="Call Ada", at=DUE_BY_NOW), "It is set.")
    site.send("reminding", "Remind me.", user="7", chat="home")
    site.server.put(add_trigger(document("yearly"), "schedule", cron="0 8 1 7 *", text="Sum up the year.", user="7"))
    wait_until(lambda: site.read("/schedules?workflow=yearly"))


def telegram(site):
    """Leaves a reminder, a delivery, and a message in the inbox."""
    start_bot(site, more_tools=["reminders"], more_users=[10, 11, 12])
    site.provider.script(call("schedule", text="Water the plants", at=DUE_BY_NOW), "It is set.")
    assert Person(site.telegram, 12).ask("Remind me.") == "It is set."

    before = len(site.provider.requests)
    site.provider.script(Reply(hold=threading.Event()))
    Person(site.telegram, 11).say("Take your time.")
    site.provider.wait_for(before + 1)

    is_downloading = threading.Event()

    def stall_downloads(method, fields):
        if method == "getFile":
            is_downloading.set()
            threading.Event().wait()

    site.telegram.before = stall_downloads
    sender = Person(site.telegram, 10)
    file = sender.file(TELEGRAM_FILES["slow-file"].encode(), "slow.txt", "slow-file")
    sender.say(document=file, caption="Keep this.")
    wait_until(is_downloading.is_set)


def leave_under_way(site):
    """This goes on as soon as a server starts. Returns the runs by their labels."""
    due_schedules(site)
    under_way = start_task(site, "working", call("reserve", order="under way"), Reply(hold=threading.Event()))
    wait_until(lambda: len(site.provider.sent_to("You are the working_scout.")) == 2)
    telegram(site)
    return {"task under way": under_way}
