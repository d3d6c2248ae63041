"""The component in Langflow's own editor and Playground, in Chromium."""

import asyncio
import json
import os
import re
import subprocess
import threading
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
from playwright.async_api import expect

from tests.browser.conftest import browser  # noqa: F401
from tests.hosts.langflow.flows import OFFLINE, RESEARCHER, Flow, quiet_environment
from tests.support.provider import Provider
from tests.support.replies import Reply, call, task
from tests.support.servers import ROOT, free_port, is_listening, wait_until

PYTHON = os.environ.get("DEEPNODE_TEST_LANGFLOW")
pytestmark = [
    pytest.mark.skipif(not PYTHON, reason="opt-in: set DEEPNODE_TEST_LANGFLOW to Langflow's Python"),
    pytest.mark.timeout(900),
]


class Langflow:
    def __init__(self, folder, provider):
        self.provider, self._folder, self._port = provider, folder, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.log = folder / "log"
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", timeout=120)
        self._process = None

    def start(self):
        environment = quiet_environment(self._folder) | {
            "PATH": os.environ["PATH"],
            "DEEPNODE_HOME": str(self._folder / "deepnode"),
            "LANGFLOW_AUTO_LOGIN": "true",
            "OPENAI_API_KEY": "sk-test-langflow-key",
            "OPENAI_BASE_URL": self.provider.url,
            "ANTHROPIC_BASE_URL": self.provider.root,
        }
        # `langflow run` would ask PyPI for a newer version, and has no switch for that.
        serve = f"uvicorn --factory langflow.main:setup_app --host 127.0.0.1 --port {self._port} --loop asyncio"
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [PYTHON, *OFFLINE, *serve.split()], cwd=self._folder, env=environment, stdout=log, stderr=log
            )
        wait_until(lambda: self._process.poll() is not None or is_listening(self._port), 400)
        assert self._process.poll() is None, self.log.read_text()
        self.api.headers["authorization"] = f"Bearer {self.api.get('/auto_login').json()['access_token']}"

    def stop(self):
        self._process.kill()
        self._process.wait()

    def flow(self, **settings):
        return Flow(self.api.get("/all").json(), **settings)


@pytest.fixture(scope="module")
def langflow(tmp_path_factory):
    server = Langflow(tmp_path_factory.mktemp("langflow"), Provider())
    try:
        server.start()
        yield server
    finally:
        server.stop()
        server.provider.close()
    assert "Refused the outside host" not in server.log.read_text()


class Editor:
    def __init__(self, page, langflow):
        self.page, self.find, self._langflow = page, page.get_by_test_id, langflow

    async def open(self, flow):
        saved = self._langflow.api.post("/flows/", json={**flow.document(), "id": str(uuid4())})
        await self.page.goto(f"{self._langflow.url}/flow/{saved.raise_for_status().json()['id']}")
        await expect(self.find("title-Deep Agent")).to_be_visible(timeout=120_000)

    async def ask_before(self, tool):
        async with self.page.expect_response(lambda sent: "/update" in sent.url and tool in sent.request.post_data):
            await self.find("inputlist_str_require_approval_0").fill(tool)

    async def play(self):
        await self.find("playground-btn-flow-io").click()

    async def say(self, text):
        await expect(self.find("button-send")).to_be_visible()
        await self.find("input-chat-playground").fill(text)
        await self.find("button-send").click()

    async def shows(self, text):
        await expect(self.page.get_by_text(text).first).to_be_visible()


@pytest.fixture
async def editor(browser, langflow):  # noqa: F811
    context = await browser.new_context(viewport={"width": 1500, "height": 1050}, reduced_motion="reduce")
    context.set_default_timeout(180_000)  # For a while after its start, Langflow is busy loading its components.
    # The editor asks for fonts, and for its own star count.
    await context.route(lambda url: not url.startswith(langflow.url), lambda route: route.abort())
    yield Editor(await context.new_page(), langflow)
    await context.close()
    langflow.provider._scripts.clear()  # What a failed test left would fail the next ones too.


async def test_the_agent_is_in_the_palette_and_its_form_follows_its_switches(editor, langflow):
    await editor.open(langflow.flow())
    await editor.find("sidebar-search-input").fill("deep agent")
    await expect(editor.find("deepnodeDeep Agent")).to_be_visible()
    await editor.find("toggle_bool_enable_filesystem").click()
    await expect(editor.find("dropdown_str_filesystem_backend")).to_be_visible()


async def test_steps_show_as_they_happen_and_memory_lasts_until_the_session_is_cleared(editor, langflow):
    provider, hold = langflow.provider, threading.Event()
    provider.script(task("researcher"), "First answer.", "Second answer.", "Third answer.")
    provider.script(call("evaluate_expression", expression="6*7"), Reply("42", hold=hold), to="the researcher")
    await editor.open(langflow.flow(conversation_memory=True, subagents=[RESEARCHER]).add_calculator().streaming())
    await editor.play()
    await editor.say("one")
    await editor.shows("researcher: evaluate expression")
    hold.set()
    await editor.shows("First answer.")
    await expect(editor.find("chat-message-token-usage")).to_contain_text("440")
    upload = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"THE NOTES"}
    async with editor.page.expect_response("**/files/upload/**"):
        await editor.page.locator("input[type=file]").last.set_input_files(upload)
    await editor.say("two")
    await editor.shows("Second answer.")
    first, second = provider.last.texts("user")
    assert first == "one"
    assert second.endswith("notes.txt (9 bytes)")
    await editor.find(re.compile("^session-.*-more-menu$")).click()
    async with editor.page.expect_response(lambda sent: sent.request.method == "DELETE"):
        await editor.page.get_by_text("Clear session").click()
    await editor.say("three")
    await editor.shows("Third answer.")
    assert provider.last.texts("user") == ["three"]


async def test_a_card_outlasts_a_restart_and_takes_edited_arguments(editor, langflow):
    provider = langflow.provider
    provider.script(task("researcher"), "It is 55.")
    provider.script(call("evaluate_expression", expression="6*7"), "55", to="the researcher")
    await editor.open(langflow.flow(subagents=[RESEARCHER]).add_calculator())
    await editor.ask_before("EVALUATE_EXPRESSION")
    await editor.play()
    await editor.say("What is it?")
    await expect(editor.find("human-input-card")).to_contain_text('"expression": "6*7"')
    await editor.find("human-input-field-arguments").fill("{oops")
    await editor.find("human-input-decision-approve").click()
    await expect(editor.find("human-input-card").last).to_contain_text("needs keys with values")
    langflow.stop()
    await asyncio.to_thread(langflow.start)
    await editor.page.reload()
    await editor.play()
    await editor.find("human-input-field-arguments").last.fill('{"expression": "50+5"}')
    await editor.find("human-input-decision-approve").last.click()
    await editor.shows("It is 55.")
    assert "55" in provider.sent_to("the researcher")[-1].results[0]
    await expect(editor.find("chat-message-token-usage")).to_contain_text("440")


@pytest.mark.parametrize(
    ("component", "values"),
    [
        ("AnthropicModel", {"model_name": "claude-haiku-4-5", "api_key": "sk-typed-into-the-component"}),
        ("ChatOllamaComponent", {"model_name": "llama3:8b"}),
    ],
)
async def test_a_bundles_model_calls_a_tool_and_is_remembered(editor, langflow, component, values):
    flow, provider = langflow.flow(conversation_memory=True).add_calculator(), langflow.provider
    if not flow.has(component):
        pytest.skip("This needs the full langflow.")
    provider.script(call("evaluate_expression", expression="6*7"), "It is 42.", "It was 42.")
    await editor.open(flow.with_model(component, base_url=provider.root, **values))
    await editor.play()
    await editor.say("one")
    await editor.shows("It is 42.")
    await expect(editor.find("chat-message-token-usage")).to_contain_text("220")
    await editor.say("two")
    await editor.shows("It was 42.")
    assert (provider.last.model, provider.last.texts("user"), provider.refusals) == (
        values["model_name"],
        ["one", "two"],
        [],
    )


async def test_the_example_flow_opens_and_answers(editor, langflow):
    langflow.provider.script("The example works.")
    await editor.open(
        SimpleNamespace(document=lambda: json.loads((ROOT / "examples/langflow/research.json").read_text()))
    )
    await editor.play()
    await editor.say("hi")
    await editor.shows("The example works.")


async def test_a_bad_setting_and_a_missing_model_show_as_langflows_errors(editor, langflow):
    await editor.open(langflow.flow(subagents=[RESEARCHER | {"description": ""}]))
    await editor.play()
    await editor.say("hi")
    await editor.shows("Subagents (subagents[0].description): a value is required")
    await editor.open(langflow.flow().remove("Model-llm"))
    await editor.find("button_run_deep agent").click()
    await expect(editor.page.get_by_text(re.compile("missing.*Language Model")).first).to_be_visible()
