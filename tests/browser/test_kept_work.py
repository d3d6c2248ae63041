"""Nothing that a person made is lost, and nothing happens twice."""

import json

import pytest
from playwright.async_api import expect

from tests.support.canvas import Canvas
from tests.support.nodes import add_step, made_public, model_config, workflow


@pytest.fixture
def document(provider):
    made = workflow(model_config(provider), {"system_prompt": "Be kind."}, ["calculator"], name="Helper")
    return add_step(made, "out", ["agent"], {"text": "{{ agent.output }}"}, kind="reply")


async def second_tab(canvas):
    other = Canvas(await canvas.page.context.new_page(), canvas.server)
    await other.page.goto(canvas.page.url)
    await other.saved()
    return other


def without_places(document):
    return [node | {"position": None} for node in document["nodes"]], sorted(document["edges"], key=json.dumps)


async def test_an_import_asks_first_and_what_it_replaced_can_be_restored(canvas, document):
    await canvas.open(document)
    other = workflow({"script": ["Hi."]}, {"system_prompt": "Be brief."}, model_type="scripted_model")
    await canvas.choose_file("Import", "other.json", json.dumps(other).encode())
    await canvas.assert_accessible()
    await canvas.button("Replace this workflow").click()
    await expect(canvas.nodes).to_have_count(3)
    await canvas.saved()
    await canvas.page.reload()
    await canvas.button("Versions").click()
    await expect(canvas.dialog).to_contain_text("Removed Calculator")
    await expect(canvas.dialog.get_by_role("listitem").filter(has_text="System prompt")).to_contain_text(
        "− Be kind.+ Be brief."
    )
    await canvas.assert_accessible()
    await canvas.button("Restore this version").click()
    await expect(canvas.nodes).to_have_count(5)
    assert without_places(await canvas.saved()) == without_places(document)


async def test_other_programs_files_are_recognised(canvas, document):
    await canvas.open(document)
    await canvas.choose_file("Import", "n8n.json", b'{"nodes": [], "connections": {}}')
    await expect(canvas.page.get_by_text("This is an n8n workflow")).to_be_visible()
    await canvas.choose_file("Import", "mcp.json", b'{"mcpServers": {"Clock": {"command": "mcp-server-time"}}}')
    await canvas.button("Accept").click()
    await expect(canvas.node("Clock")).to_be_in_viewport()
    await expect(canvas.nodes).to_have_count(6)


async def test_a_cut_and_pasted_agent_is_the_same_node(canvas, document):
    await canvas.open(document)
    await canvas.select("Deep Agent")
    await canvas.page.keyboard.press("Control+x")
    await expect(canvas.nodes).to_have_count(4)
    await canvas.page.keyboard.press("Control+v")
    await expect(canvas.edges).to_have_count(4)
    nodes, edges = without_places(await canvas.saved())
    assert (sorted(nodes, key=str), edges) == (
        sorted(without_places(document)[0], key=str),
        without_places(document)[1],
    )


async def test_a_far_node_is_pasted_in_view_and_each_action_is_one_undo(canvas, document):
    page, keys = canvas.page, canvas.page.keyboard
    await canvas.open(document)
    far = {"format": 1, "id": "other", "nodes": [{"id": "d", "type": "datetime", "position": {"x": 9000, "y": 9000}}]}
    await page.evaluate(
        """text => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            document.body.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
        }""",
        json.dumps(far),
    )
    await expect(canvas.node("Date and Time")).to_be_in_viewport(ratio=1)
    await keys.press("/")
    await keys.type("fetch")
    await keys.press("Enter")
    await expect(canvas.nodes).to_have_count(7)
    await keys.press("Control+z")
    await expect(canvas.nodes).to_have_count(6)

    before = await canvas.saved()
    await page.clock.install()
    await canvas.node("Chat").hover(position={"x": 20, "y": 12})
    await page.mouse.down()
    for x in (300, 350, 400):
        await page.mouse.move(x, 120, steps=3)
        await page.clock.fast_forward(5000)
    await page.mouse.up()
    assert await canvas.saved() != before
    await keys.press("Control+z")
    assert await canvas.saved() == before


async def test_two_tabs_keep_both_changes_and_a_deletion_can_be_taken_back(canvas, document):
    await canvas.open(document)
    other = await second_tab(canvas)
    for tab, node, name in ((other, "Calculator", "Sums"), (canvas, "Deep Agent", "Solver")):
        await tab.select(node)
        await tab.settings.get_by_label("Node name").fill(name)
        saved = await tab.saved()
    assert {node.get("label") for node in saved["nodes"]} == {None, "Sums", "Solver"}

    canvas.server.api.delete("/workflows/helper")
    await canvas.page.get_by_label("Workflow name").fill("Renamed")
    await expect(canvas.page.get_by_role("alert")).to_contain_text(["was deleted in another tab"])
    await canvas.button("Bring it back").dblclick()
    assert (await canvas.saved())["name"] == "Renamed"
    await canvas.page.get_by_label("Workflow name").fill("Just now")
    await canvas.button("All workflows").click()
    await expect(canvas.page.get_by_text("Just now")).to_be_visible()


async def test_a_deleted_workflow_comes_back_closed_since_it_may_be_a_draft(canvas, document):
    await canvas.open(made_public(document) | {"active": True})
    await expect(canvas.button("Pause")).to_be_visible()
    canvas.server.api.delete("/workflows/helper")
    await canvas.page.get_by_label("Workflow name").fill("Unfinished")
    await expect(canvas.button("Bring it back")).to_be_visible()
    await expect(canvas.button("Pause")).to_be_hidden()
    await canvas.button("Bring it back").click()
    assert not (await canvas.saved()).get("active")
    assert (await canvas.page.request.get(f"{canvas.server.url}/c/helper")).status == 404


async def test_a_double_click_makes_one_workflow(canvas):
    await canvas.open()
    await canvas.button("Empty canvas").dblclick()
    await canvas.saved()
    other = await second_tab(canvas)
    for tab, name in ((other, "Theirs"), (canvas, "Mine")):
        await tab.page.get_by_label("Workflow name").fill(name)
        await other.saved()
    await expect(canvas.button("Save mine as a copy")).to_be_visible()
    await canvas.assert_accessible()
    await canvas.button("Save mine as a copy").dblclick()
    await expect(canvas.page.get_by_label("Workflow name")).to_have_value("Mine (my copy)")
    assert len(canvas.server.api.get("/workflows").json()) == 2


async def test_undo_and_the_selection_outlast_another_tabs_change_and_a_visit_to_keys(canvas, document):
    name = canvas.page.get_by_label("Workflow name")
    await canvas.open(document)
    await canvas.select("Deep Agent")
    await canvas.settings.get_by_role("textbox", name="System prompt").clear()
    canvas.server.put(await canvas.saved() | {"name": "Theirs"})
    await canvas.page.evaluate("dispatchEvent(new Event('focus'))")
    await expect(name).to_have_value("Theirs")
    await canvas.button("Keys").click()
    await canvas.page.go_back()
    await canvas.button("Undo (Ctrl+Z)").click()
    await expect(canvas.settings.get_by_role("textbox", name="System prompt")).to_have_text("Be kind.")
    assert (await canvas.saved())["name"] == "Theirs"


async def test_cut_and_paste_does_not_point_an_expression_at_a_namesake(canvas, document):
    document["nodes"][2]["label"] = "Solver"
    document["nodes"].append({"id": "twin", "type": "deep_agent", "label": "Solver"})
    await canvas.open(document)
    await canvas.node("Solver").first.click(position={"x": 20, "y": 12})
    for keys, nodes in (("Control+x", 5), ("Control+v", 6)):
        await canvas.page.keyboard.press(keys)
        await expect(canvas.nodes).to_have_count(nodes)
    reply = next(node for node in (await canvas.saved())["nodes"] if node["id"] == "out")
    assert reply["config"] == {"text": "{{ agent.output }}"}
