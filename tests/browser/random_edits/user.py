"""A user at two tabs, who knows what they meant and checks the screen and the server after all they do."""

import asyncio
import json
import random
import time
from contextlib import asynccontextmanager, suppress
from copy import deepcopy

import yaml

from tests.browser.random_edits.model import Form, Wire, Workflow
from tests.browser.random_edits.screen import Field, Row, Tab
from tests.browser.random_edits.settings import FILE, SWITCH_RULE, TOOL_RULE
from tests.browser.random_edits.stored import ids_in, meaning_of
from tests.support.drafts import Drafting

DRAFT = "**/workflows/helper/draft"
PATIENCE_SECONDS = 30
SAVING_DELAY_MS = 500


def first_workflow():
    """The model, and the file that says the same."""
    meant = Workflow([], [])
    rules = [Form(SWITCH_RULE, {"port": port}) for port in ("pay", "ship")]
    files = [Form(FILE, {"path": path, "text": "Hello"}) for path in ("2025", "/b.md")]
    tool_rules = [Form(TOOL_RULE, {"tool": tool}) for tool in ("pay", "ship")]
    chat, sort = meant.add("trigger_chat"), meant.add("switch", "Sort", rules=rules)
    agent = meant.add("deep_agent", "Solver", initial_files=files, tool_rules=tool_rules)
    reply, model = meant.add("reply", "Thanks"), meant.add("scripted_model", script='["Hi", ')
    meant.wires = [Wire(chat, sort), Wire(sort, agent, rules[0]), Wire(sort, reply, rules[1]), Wire(model, agent)]

    nodes = [{"id": n.type, "type": n.type, "label": n.name, "config": n.stored({})} for n in meant.nodes]
    config = nodes[meant.nodes.index(agent)]["config"]
    config |= {"enable_filesystem": True, "tool_rules": [rule | {"action": "allow"} for rule in config["tool_rules"]]}
    edges = [
        {"source": w.source.type, "target": w.target.type, **({"port": w.port} if w.port else {})} for w in meant.wires
    ]
    edges[-1]["label"] = "llm"
    return meant, {"format": 1, "id": "helper", "nodes": nodes, "edges": edges}


class User:
    def __init__(self, canvas, meant, seed):
        self.tab, self._other = Tab(canvas.page, canvas.server), None
        self.meant, self.random, self.drafting = meant, random.Random(seed), Drafting(canvas.server)
        self.past, self.future, self.steps = [], [], []
        self.unsaved = None
        """While saving fails: what the server still has."""
        self._left_in_other = {}
        """Each node's settings, as the other tab last showed them."""
        self._may_save = asyncio.Event()
        self._may_save.set()

    async def hold_saves_of_stale_tabs(self):
        """Until the next check. A save brings in the other tab's change, which would move rows in mid-step."""

        async def hold(route):
            await self._may_save.wait()
            await route.fallback()

        await self.tab.page.context.route(DRAFT, hold)

    def rows(self):
        return [
            Row(node, setting, form, index)
            for node in self.meant.nodes
            for setting in node.settings
            if setting.parts
            for index, form in enumerate(node[setting])
        ]

    def fields(self):
        own = [Field(node, setting) for node in self.meant.nodes for setting in node.settings if not setting.parts]
        return own + [Field(row.node, part, row) for row in self.rows() for part in row.form.settings]

    async def note(self, words):
        """The page's date moves only here, so what is typed in one step is one step of undo on any machine."""
        self.steps.append(words)
        await self.tab.page.clock.set_fixed_time(1_800_000_000 + 10 * len(self.steps))

    @asynccontextmanager
    async def step(self, words):
        """Around one thing that can be undone."""
        await self.note(words)
        before = deepcopy(self.meant)
        yield
        self.past.append(before)
        self.future.clear()
        await self.check()

    def forget_history(self):
        self.past, self.future = [], []

    async def change_tabs(self, *, catches_up=True):
        await self.note("Go to the other tab" if catches_up else "Go to the other tab, which has missed that")
        is_new = self._other is None
        self.tab, self._other = self._other or Tab(await self.tab.page.context.new_page(), self.tab.server), self.tab
        self.forget_history()
        left_here, self._left_in_other = self._left_in_other, {node.name: node.shown() for node in self.meant.nodes}
        if is_new:
            await self.tab.page.goto(self._other.page.url)
        elif catches_up:
            async with self.tab.page.expect_response(DRAFT):
                await self.tab.page.evaluate("dispatchEvent(new Event('focus'))")
        if not catches_up:
            self._may_save.clear()
            return
        await self.check()
        # Only the selected node's settings are on screen, so it takes a changed one to see that the tab has caught up.
        if changed := [node for node in self.meant.nodes if node.shown() != left_here.get(node.name)]:
            await self.tab.choose(changed[0])
            await self.check()

    async def reload(self):
        await self.note("Reload")
        await self.tab.page.reload()
        self.forget_history()

    async def check(self, typing=None):
        """Waits until the model, the screen and the server agree. `typing` is a field and its unfinished text."""
        self._may_save.set()
        await self.tab.page.clock.fast_forward(SAVING_DELAY_MS)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(AssertionError):
                await self._compare(typing)
                return
            await asyncio.sleep(0.05)
        await self._compare(typing)

    async def _compare(self, typing):
        shown = await self.tab.shown(self.meant.nodes)
        _assert_same("The status", shown["status"], "Not saved" if self.unsaved else "Saved")
        _assert_same("The canvas", {part: shown[part] for part in ("nodes", "wires")}, self.meant.drawn())
        on_screen, field = deepcopy((self.meant, typing and typing[0]))
        if typing:
            field.form.values[field.setting.key] = typing[1]
        for node in on_screen.nodes:
            if node.name == shown["selected"]:
                _assert_same(
                    f"The form of {node.name}", _with_json_read(shown["settings"]), _with_json_read(node.shown())
                )
        draft = self.drafting.draft()
        _assert_same("The stored draft", meaning_of(draft), (self.unsaved or self.meant).stored(ids_in(draft)))


def _with_json_read(form):
    """Finished JSON is shown as YAML when it is opened again."""
    if "Script" in form:
        with suppress(yaml.YAMLError):
            return form | {"Script": yaml.safe_load(form["Script"] or "")}
    return form


def _in_long_form(value, *, is_script=False):
    """Pasting writes a script's step "Hi" as {"text": "Hi"}, which means the same."""
    if isinstance(value, dict):
        return {key: _in_long_form(each, is_script=key in ("script", "Script")) for key, each in value.items()}
    if isinstance(value, list) and is_script:
        return [{"text": each} if isinstance(each, str) else each for each in value]
    return value


def _assert_same(what, found, meant):
    found, meant = _in_long_form(found), _in_long_form(meant)
    found_text, meant_text = (json.dumps(each, sort_keys=True, ensure_ascii=False) for each in (found, meant))
    assert found == meant, f"{what} is not what was meant.\nFound: {found_text}\nMeant: {meant_text}"
