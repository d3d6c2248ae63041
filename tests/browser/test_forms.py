"""Forms that cannot be silently wrong."""

import re

import pytest
from playwright.async_api import expect

from tests.support.nodes import add_step, helper, model_config, workflow
from tests.support.replies import call
from tests.support.site import with_tool


@pytest.fixture
def edit_agent(canvas, provider):
    async def show(*groups, **agent):
        await canvas.open(workflow(model_config(provider), agent))
        await canvas.select("Deep Agent")
        await canvas.unfold(*groups)

    return show


async def config_of(canvas, node_id):
    return next(node.get("config") for node in (await canvas.saved())["nodes"] if node["id"] == node_id)


async def test_a_rule_or_a_folder_that_would_do_nothing_is_said_at_its_field(canvas, edit_agent, home):
    settings = canvas.settings
    (home / "notes.txt").touch()
    disk = {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": "wrok"}
    await edit_agent(**disk, permissions=[{"paths": ["~/secret/**"], "mode": "deny"}])
    await expect(settings.get_by_label("Root folder")).to_have_accessible_description(re.compile("Check its spelling"))
    await expect(settings).to_contain_text("looks like a path outside the agent's files")
    await settings.get_by_label("Root folder").fill("notes.txt")
    await expect(settings.get_by_label("Root folder")).to_have_accessible_description(re.compile("is a file"))
    await canvas.assert_accessible()


async def test_output_fields_are_rows_and_unfinished_json_is_kept_and_blocks_the_chat(canvas, edit_agent):
    settings = canvas.settings
    fields = settings.get_by_role("group", name="Output schema")
    await edit_agent("Input and output")
    await canvas.button("Add a field").click()
    await fields.get_by_label("Name").fill("total")
    await fields.get_by_label("Kind").select_option("Number")
    schema = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}
    assert await config_of(canvas, "agent") == {"output_schema": schema}
    await canvas.assert_accessible()

    await canvas.button("Edit as text", fields).click()
    text = settings.get_by_role("textbox", name="Output schema")
    await text.fill('{"name": "string"}')
    await expect(settings).to_contain_text("This would let any answer through")
    await text.fill('{"type": "object"')
    await expect(settings).to_contain_text("Check its brackets")
    await canvas.saved()
    await canvas.page.reload()
    await canvas.page.get_by_role("textbox", name="Message").fill("hi")
    await expect(canvas.button("Send")).to_be_disabled()
    await canvas.select("Deep Agent")
    await expect(text).to_have_value('{"type": "object"')


async def test_mistakes_are_told_in_plain_words(canvas, edit_agent):
    settings = canvas.settings
    prices = settings.get_by_role("group", name="Prices")
    await edit_agent("Limits", "Workspace", enable_filesystem=True, initial_files={"/a.md": "kept"})
    await settings.get_by_label("Model call limit").fill("2.5")
    await settings.get_by_label("Path", exact=True).fill("")
    await expect(settings.locator("p.text-bad")).to_have_text([re.compile("unfinished"), re.compile("path")])
    await expect(settings).to_contain_text("Type a whole number")
    await expect(settings).not_to_contain_text(re.compile(r"\[key\]|valid integer|--\w|initial_files"))
    await canvas.select("AI Model")
    await canvas.button("Advanced").click()
    await canvas.button("Add a price").click()
    await prices.get_by_label("Model").fill("gpt")
    await prices.get_by_label("Input").fill("3")
    await canvas.page.keyboard.press("Enter")
    await expect(settings.locator("p.text-bad")).to_have_text([re.compile("gpt, output: A value is required")])
    await prices.get_by_label("Output").fill("1.5")
    assert (await config_of(canvas, "model"))["prices"] == {"gpt": {"input": 3}}
    await canvas.page.keyboard.press("Enter")
    assert (await config_of(canvas, "model"))["prices"] == {"gpt": {"input": 3, "output": 1.5}}


async def test_an_mcp_servers_tools_are_listed_tried_and_offered_to_every_picker(canvas, provider):
    settings = canvas.settings
    document = workflow(model_config(provider), {"subagents": [helper("checker")]}, ["calculator", "mcp_server"])
    document["nodes"][-1]["config"] = {"command": "mcp-server-time", "tools": ["get_time"], "read_only": ["gone"]}
    await canvas.open(document)
    await canvas.select("MCP Server")
    await canvas.button("Test").click()
    await expect(settings).to_contain_text("The server has no tool named get_time")
    await settings.get_by_label("get_time").click()
    await canvas.button("Advanced").click()
    looking_up = settings.get_by_role("group", name="Only look things up")
    await looking_up.get_by_label("gone").click()
    await looking_up.get_by_label("convert_time").click()
    assert await config_of(canvas, "mcp_server") == {"command": "mcp-server-time", "read_only": ["convert_time"]}
    await canvas.button("get_current_time").click()
    await settings.get_by_label("timezone").fill("Asia/Tokyo")
    await canvas.button("Call it for real").click()
    await expect(settings.get_by_role("status").last).to_contain_text("+09:00")
    assert "mcp-server-time" not in await canvas.page.evaluate("JSON.stringify(localStorage)")
    await canvas.assert_accessible()

    await canvas.select("Deep Agent")
    await canvas.button("checker").click()
    tools = settings.get_by_role("group", name="Subagents").get_by_role("group", name="Tools", exact=True)
    await tools.get_by_label("calculator").click()
    await expect(tools.get_by_label("calculator")).not_to_be_checked()
    assert set((await config_of(canvas, "agent"))["subagents"][0]["tools"]) == {"get_current_time", "convert_time"}


async def test_an_http_tool_is_marked_as_one_that_only_looks_things_up(canvas, provider):
    await canvas.open(with_tool(provider, "http_request", name="find_order", base_url=provider.root))
    await canvas.select("find_order")
    await canvas.button("Advanced").click()
    await canvas.settings.get_by_role("checkbox", name="find_order").check()
    assert (await config_of(canvas, "http_request"))["read_only"] == ["find_order"]


async def test_stored_copies_of_an_initial_file_can_be_reset(canvas, edit_agent, provider):
    await edit_agent("Workspace", enable_filesystem=True, filesystem_backend="store", initial_files={"/a.md": "old"})
    canvas.server.send()
    await canvas.settings.get_by_label("Text of /a.md").fill("new")
    await canvas.button("Reset the stored copies").click()
    await canvas.button("Reset").click()
    await expect(canvas.page.get_by_text("Deleted 1 stored file")).to_be_visible()
    provider.script(call("read_file", file_path="/a.md"))
    canvas.server.send()
    assert "new" in provider.last.results[0]


async def test_people_see_and_type_names_and_the_file_keeps_ids(canvas, provider):
    settings, text = canvas.settings, canvas.settings.get_by_role("textbox", name="Text")
    await canvas.open(add_step(workflow(model_config(provider)), "out", ["agent"], kind="reply"))
    await canvas.select("Deep Agent")
    await settings.get_by_label("Node name").fill("Solver")
    await canvas.select("Reply")
    await text.press_sequentially("{{ Solver.ou", delay=20)
    await canvas.page.get_by_role("option", name="Solver.output").click()
    await expect(text).to_have_text("{{ Solver.output }}")
    assert await config_of(canvas, "out") == {"text": "{{ agent.output }}"}
    await canvas.select("Solver")
    await canvas.button("Delete this node").click()
    await canvas.select("Reply")
    await expect(settings.locator(".text-bad")).to_contain_text(["Solver"])


async def test_variables_keep_their_text_and_unfinished_rows_stay_rows(canvas, provider):
    settings, rows = canvas.settings, canvas.settings.get_by_role("group", name="Environment")
    await canvas.open(with_tool(provider, "mcp_server", command="mcp-server-time"))
    await canvas.select("MCP Server")
    await canvas.button("Advanced").click()
    await canvas.button("Edit as text", rows).click()
    await settings.get_by_role("textbox", name="Environment").fill("PY: 3.10\nPIN: 0042\nON: true")
    await canvas.button("Edit as a table").click()
    await canvas.button("Add a line", rows).click()
    await rows.get_by_label("Value").last.fill("read")
    await canvas.select("Deep Agent")
    await canvas.select("MCP Server")
    await expect(rows).to_contain_text("One of these has no name")
    await rows.get_by_label("Name").last.fill("MODE")
    assert (await config_of(canvas, "mcp_server"))["env"] == {"PY": "3.10", "PIN": "0042", "ON": "true", "MODE": "read"}
