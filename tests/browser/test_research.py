"""Research and workspace settings, as the canvas shows them."""

import json

from playwright.async_api import expect

from tests.support.nodes import model_config, workflow
from tests.support.replies import call, calls


async def test_the_effort_skills_reflections_and_sources_are_shown(canvas, provider, tmp_path):
    (tmp_path / "sums").mkdir()
    (tmp_path / "sums/SKILL.md").write_text("---\ndescription: Sums\n---\nUse the calculator.")
    switches = dict.fromkeys(("enable_triage", "enable_grading", "enable_reflection"), True)
    agent = {**switches, "lookup_tools": ["calculator"], "skills": [str(tmp_path / "sums")]}
    await canvas.open(workflow(model_config(provider), agent, ["calculator"]))
    provider.script(
        "DEEP_RESEARCH 7",
        call("read_file", file_path="/skills/sums/SKILL.md"),
        calls(call("reflect", known="the factors", missing="the product"), call("calculator", expression="6*7")),
        "ALL",
        calls(call("reflect", known="one product", missing="another"), call("calculator", expression="6*9")),
        "NONE",
        call("reflect", known="all", missing="nothing"),
        "It is 42.",
    )
    await canvas.say("Six sevens?")
    shown = (
        "It is 42.",
        "Deep research, chosen by triage · 7 results",
        "Loaded the skill sums",
        "Missing: the product",
    )
    for text in (*shown, "1 kept, 0 dropped", "nothing relevant"):
        await expect(canvas.chat).to_contain_text(text)
    await canvas.chat.get_by_text("nothing relevant").first.click()
    await expect(canvas.chat.get_by_role("img", name="dropped")).to_be_visible()
    await canvas.assert_accessible()


async def test_an_import_shows_commands_and_disk_roots_and_asks_first(canvas, provider):
    document = workflow(model_config(provider))
    await canvas.open(document)
    disk = {"enable_filesystem": True, "filesystem_backend": "filesystem", "filesystem_root_dir": "private/papers"}
    foreign = workflow(model_config(provider), disk, ["mcp_server"])
    foreign["nodes"][-1]["config"] = {"command": "some-program", "args": ["--everything"]}
    for answers, nodes in ((["Cancel"], 3), (["Accept", "Replace this workflow"], 4)):
        await canvas.choose_file("Import", "flow.json", json.dumps(foreign).encode())
        for text in ("private/papers", "some-program", "--everything"):
            await expect(canvas.dialog).to_contain_text(text)
        for answer in answers:
            await canvas.button(answer).click()
        await expect(canvas.nodes).to_have_count(nodes)
        assert len((await canvas.saved())["nodes"]) == nodes


async def test_permissions_and_a_service_key_are_set_in_the_panel(canvas, provider):
    await canvas.open(workflow(model_config(provider), {"enable_filesystem": True}, ["http_request"]))
    await canvas.select("Deep Agent")
    await canvas.unfold("Safety")
    await canvas.button("Add a permission").click()
    await canvas.settings.get_by_label("Paths", exact=True).fill("/src/**\n\n*.env")
    await canvas.settings.get_by_role("checkbox", name="read", exact=True).click()
    await canvas.settings.get_by_label("Mode", exact=True).select_option("Deny")
    await canvas.assert_accessible()

    await canvas.select("HTTP Request")
    await canvas.button("Add a key").click()
    for label, text in (
        ("Name", "shop"),
        ("The only URL to send it to", provider.root),
        ("API key", "sk-test-shop-key"),
    ):
        await canvas.dialog.get_by_label(label, exact=True).fill(text)
    await canvas.button("Test and save").click()
    await expect(canvas.settings.get_by_label("Key", exact=True)).to_have_value("shop")
    *_, agent, request = (node.get("config") for node in (await canvas.saved())["nodes"])
    assert agent["permissions"] == [{"paths": ["/src/**", "*.env"], "operations": ["write"], "mode": "deny"}]
    assert request == {"credential": "shop"}
