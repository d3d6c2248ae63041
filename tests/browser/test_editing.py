"""Editing a workflow."""

import json

import pytest
from playwright.async_api import expect

from tests.support.canvas import Canvas
from tests.support.nodes import add_step, model_config, workflow

PLUGIN = """
from typing import Annotated, Literal
from pydantic import Field
from deepnode import Hint, Look, NodeConfig, NodeSpec

class Weather(NodeConfig):
    units: Literal["metric", "imperial"] = Field("metric", title="Units")
    days: Annotated[int, Hint(show_when={"units": "imperial"})] = Field(3, le=7, title="Days")

WEATHER = NodeSpec(type="weather", kind="tool", title="Weather", description="Forecasts.", config=Weather,
                   build=lambda config, context: [], look=Look(icon="umbrella"))
"""


@pytest.fixture
def document(provider):
    return workflow(model_config(provider), {}, ["calculator"], name="Helper")


async def test_the_deep_agent_is_drawn_as_declared(canvas, document):
    await canvas.open(document)
    card = canvas.node("Deep Agent").locator("> div")
    await expect(card).to_have_css("width", "250px")
    await expect(card).to_have_css("border-top-color", "rgb(124, 58, 237)")
    await expect(card.locator("[data-icon=brain]")).to_be_visible()
    await expect(card.get_by_role("button")).to_have_text(["Model", "Tools"])
    for index, (label, color) in enumerate({"llm": "rgb(59, 130, 246)", "tool": "rgb(16, 185, 129)"}.items(), 1):
        shape = "e => (s => [e.dataset.handlepos, s.rotate, s.backgroundColor])(getComputedStyle(e, '::after'))"
        assert await canvas.handle("Deep Agent", label).evaluate(shape) == ["bottom", "45deg", color]
        await expect(canvas.edges.nth(index).locator("path").first).to_have_css("stroke", color)
        await expect(canvas.edges.nth(index).locator("path").first).to_have_css("stroke-dasharray", "5px")
    await expect(canvas.edges.first.locator("path").first).to_have_css("stroke-dasharray", "none")


async def test_a_wrong_connection_is_refused_and_a_loose_one_offers_what_fits(canvas, document):
    document["edges"].pop()
    await canvas.open(document)
    await canvas.draw(canvas.handle("Calculator", "out"), canvas.handle("Deep Agent", "llm"))
    await expect(canvas.page.get_by_text("Calculator goes into the Tools handle.")).to_be_visible()
    await expect(canvas.edges).to_have_count(2)
    await canvas.button("Dismiss").click()
    await canvas.draw(canvas.handle("Deep Agent", "tool"), (760, 100))
    await expect(canvas.dialog.locator("span.font-medium")).to_have_text(
        [
            "Calculator",
            "Calculator",
            "Date and Time",
            "Fetch Page",
            "HTTP Request",
            "Knowledge",
            "MCP Server",
            "OpenAPI",
            "Reminders",
            "Web Search",
        ]
    )
    await canvas.assert_accessible()
    await canvas.dialog.get_by_role("button", name="Date and Time").click()
    saved = await canvas.saved()
    assert saved["edges"][-1] == {"source": saved["nodes"][-1]["id"], "target": "agent", "label": "tool"}


async def test_copy_paste_delete_undo_redo_and_tidy(canvas, document):
    keys = canvas.page.keyboard
    await canvas.open(document)
    await canvas.select("Calculator")
    for shortcut in ("Control+a", "Control+c", "Control+v"):
        await keys.press(shortcut)
    await expect(canvas.nodes).to_have_count(8)
    for shortcut, nodes, edges in (
        ("Delete", 4, 3),
        ("Control+z", 8, 6),
        ("Control+z", 4, 3),
        ("Control+Shift+z", 8, 6),
    ):
        await keys.press(shortcut)
        await expect(canvas.nodes).to_have_count(nodes)
        await expect(canvas.edges).to_have_count(edges)
    await canvas.button("Tidy the layout").click()
    places = [node["position"] for node in (await canvas.saved())["nodes"]]
    assert all(abs(a["x"] - b["x"]) >= 200 or abs(a["y"] - b["y"]) >= 120 for a in places for b in places if a is not b)


async def test_a_click_on_one_of_the_selected_nodes_shows_its_settings(canvas, document):
    await canvas.open(document)
    await canvas.select("Calculator")
    await canvas.page.keyboard.press("Control+a")
    await expect(canvas.page.get_by_text("4 nodes selected")).to_be_visible()
    await canvas.select("Deep Agent")
    await expect(canvas.settings.get_by_label("Find a setting")).to_be_visible()


async def test_a_node_that_is_gone_is_no_part_of_the_selection(canvas, document):
    keys = canvas.page.keyboard
    await canvas.open(document)
    await canvas.select("Calculator")
    await keys.press("Delete")
    await expect(canvas.nodes).to_have_count(3)
    await expect(canvas.button("Delete the selection")).to_be_disabled()
    await keys.press("Delete")
    await canvas.select("Deep Agent")
    await keys.press("Control+z")
    await expect(canvas.nodes).to_have_count(4)
    await expect(canvas.settings.get_by_label("Find a setting")).to_be_visible()


async def test_an_agent_can_be_built_and_used_with_the_keyboard_alone(canvas):
    keys = canvas.page.keyboard
    await canvas.open({"format": 1, "id": "helper", "nodes": []})
    await expect(canvas.page.get_by_label("Search nodes")).to_be_visible()
    await keys.press("/")
    for name in ("chat", "deep", "scripted"):
        await keys.type(name)
        await keys.press("Enter")
    await expect(canvas.edges).to_have_count(2)
    focused = "document.activeElement.getAttribute('aria-label') ?? document.activeElement.textContent"
    for target, key in (("Deep Agent", "Enter"), ("Settings", "Tab"), ("Chat", "Enter"), ("Message", "h")):
        for _ in range(40):
            if await canvas.page.evaluate(f"({focused}) === '{target}' && !document.activeElement.draggable"):
                break
            await keys.press("Tab")
        await keys.press(key)
    await expect(canvas.button("Send")).to_be_enabled()
    await keys.press("Enter")
    await expect(canvas.chat).to_contain_text("Hello from the script.")


async def test_settings_fold_depend_complete_and_show_their_errors(canvas, document):
    page, settings = canvas.page, canvas.settings
    await canvas.open(add_step(document, "out", ["agent"], kind="reply"))
    await canvas.select("Deep Agent")
    await settings.get_by_text("Keeps a todo list").click()
    await page.keyboard.press("Backspace")
    await expect(settings.get_by_label("Keep files")).to_be_hidden()
    await settings.get_by_role("switch", name="Files").click()
    await settings.get_by_label("Keep files").select_option("In a folder on disk")
    await settings.get_by_label("Root folder").fill("work")
    await settings.get_by_role("switch", name="Files").click()
    await expect(settings.get_by_label("Root folder")).to_be_hidden()
    await expect(settings.get_by_label("Model call limit")).to_be_hidden()
    await settings.get_by_label("Find a setting").fill("only subagents")
    await expect(settings.get_by_role("switch", name="Files")).to_be_hidden()
    await settings.get_by_role("group", name="Main agent's tools").get_by_label("calculator").uncheck()
    await settings.get_by_label("Find a setting").clear()
    await expect(canvas.button("Use of tools")).to_contain_text("1 changed")
    await canvas.unfold("Limits")
    await settings.get_by_label("Cost limit (USD)").press_sequentially("0.50")
    await settings.get_by_label("Model call limit").fill("0")
    await canvas.page.keyboard.press("Enter")
    await expect(settings.get_by_label("Model call limit")).to_have_attribute("aria-invalid", "true")
    await expect(settings).to_contain_text("This needs a number of 1 or more")
    await canvas.assert_accessible()

    await canvas.select("Reply")
    await settings.get_by_role("textbox", name="Text").press_sequentially("Say {{ agent.ou", delay=20)
    await page.get_by_role("option", name="agent.output").click()
    nodes = {node["id"]: node.get("config") for node in (await canvas.saved())["nodes"]}
    assert nodes["out"] == {"text": "Say {{ agent.output }}"}
    assert nodes["agent"] == {
        "filesystem_backend": "filesystem",
        "filesystem_root_dir": "work",
        "lead_tools": [],
        "max_cost_usd": 0.5,
        "max_model_calls": 0,
    }


async def test_another_packages_node_gets_a_card_and_a_form(canvas, document):
    canvas.server.install_plugin(PLUGIN, weather="WEATHER")
    await canvas.open(document)
    await canvas.button("Weather").click()
    await expect(canvas.node("Weather").locator("[data-icon=umbrella]")).to_be_visible()
    await canvas.settings.get_by_label("Units").select_option("Imperial")
    await canvas.settings.get_by_label("Days").fill("9")
    await canvas.page.keyboard.press("Enter")
    await expect(canvas.settings).to_contain_text("This needs a number of 7 or less")
    assert (await canvas.saved())["nodes"][-1]["config"] == {"units": "imperial", "days": 9}


async def test_autosave_never_overwrites_another_tabs_change(canvas, document):
    await canvas.open(document)
    other = Canvas(await canvas.page.context.new_page(), canvas.server)
    await other.page.goto(canvas.page.url)
    await other.page.get_by_label("Workflow name").fill("Theirs")
    assert (await other.saved())["name"] == "Theirs"
    await canvas.page.get_by_label("Workflow name").fill("Mine")
    await expect(canvas.page.get_by_role("alert")).to_contain_text(["changed in another tab"])
    await canvas.button("Discard mine and load theirs").click()
    await expect(canvas.page.get_by_label("Workflow name")).to_have_value("Theirs")
    await canvas.page.get_by_label("Workflow name").fill("Ours")
    assert (await canvas.saved())["name"] == "Ours"
    await other.page.evaluate("dispatchEvent(new Event('focus'))")
    await expect(other.page.get_by_label("Workflow name")).to_have_value("Ours")
    await other.page.get_by_label("Workflow name").fill("Theirs")
    await other.saved()

    await canvas.page.get_by_label("Workflow name").fill("Mine")
    await canvas.button("All workflows").click()
    await canvas.page.go_back()
    await canvas.button("Save mine as a copy").click()
    await expect(canvas.page.get_by_label("Workflow name")).to_have_value("Mine (my copy)")
    assert {each["name"] for each in canvas.server.api.get("/workflows").json()} == {"Theirs", "Mine (my copy)"}


async def test_a_change_made_while_the_server_is_down_is_saved_once_it_is_back(canvas, document):
    await canvas.open(document)
    canvas.server.kill()
    await canvas.page.get_by_label("Workflow name").fill("Offline")
    await expect(canvas.page.get_by_role("alert")).to_contain_text(["cannot be reached"])
    canvas.server.start()
    assert (await canvas.saved())["name"] == "Offline"


async def test_an_export_imports_again_and_a_broken_file_changes_nothing(canvas, document):
    await canvas.open(document)
    exported = await canvas.download("Export")
    await canvas.choose_file("Import", "broken.json", exported[:-20])
    await expect(canvas.page.get_by_text("broken.json was not imported. The file is not valid JSON")).to_be_visible()
    assert await canvas.saved() == document
    bigger = add_step(json.loads(exported), "out", ["agent"], kind="reply") | {"id": "elsewhere"}
    await canvas.choose_file("Import", "flow.json", json.dumps(bigger).encode("utf-16"))
    await canvas.button("Replace this workflow").click()
    await expect(canvas.nodes).to_have_count(5)
    assert (await canvas.saved())["id"] == "helper"
    await canvas.button("Undo (Ctrl+Z)").click()
    await expect(canvas.nodes).to_have_count(4)


async def test_the_time_zone_is_set_with_no_node_selected(canvas):
    await canvas.open(workflow({"script": ["Hi."]}, model_type="scripted_model"))
    await canvas.page.locator("button[aria-pressed]", has_text="Settings").click()
    await canvas.page.get_by_label("Time zone").select_option("Asia/Tokyo")
    await canvas.assert_accessible()
    assert (await canvas.saved())["timezone"] == "Asia/Tokyo"
