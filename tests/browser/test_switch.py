"""Building a branch on the canvas, with no code."""

from playwright.async_api import expect

DOCUMENT = {
    "format": 1,
    "id": "helper",
    "nodes": [
        {"id": "chat", "type": "trigger_chat", "position": {"x": 0, "y": 100}},
        {"id": "sort", "type": "switch", "position": {"x": 260, "y": 100}},
        {
            "id": "a",
            "type": "reply",
            "label": "Money",
            "config": {"text": "Money back."},
            "position": {"x": 560, "y": 0},
        },
        {"id": "b", "type": "reply", "label": "Thanks", "config": {"text": "Noted."}, "position": {"x": 560, "y": 260}},
    ],
    "edges": [{"source": "chat", "target": "sort"}],
}


async def test_a_rule_gets_a_handle_and_its_edge_follows_a_new_name(canvas):
    settings = canvas.settings
    await canvas.open(DOCUMENT)
    for title in ("Chat", "Money", "Thanks"):
        await expect(canvas.node(title)).to_be_in_viewport(ratio=0.9)
    await canvas.select("Switch")
    await canvas.button("Add a rule").click()
    await settings.get_by_label("Branch").fill("refund")
    await settings.get_by_label("Test").select_option("is empty")
    await expect(settings.get_by_label("Compared with")).to_be_hidden()
    await settings.get_by_label("Test").select_option("contains")
    await expect(settings).to_contain_text("nothing to compare with")
    await settings.get_by_label("Compared with").fill("refund")
    await canvas.draw(canvas.handle("Switch", "'out:refund'"), canvas.handle("Money", "in"))
    await canvas.draw(canvas.handle("Switch", "'out:otherwise'"), canvas.handle("Thanks", "in"))
    await settings.get_by_label("Branch").fill("")
    await settings.get_by_label("Branch").press_sequentially("money")
    await expect(canvas.node("Switch")).to_contain_text("moneyotherwise")
    await expect(canvas.edges).to_have_count(3)
    await canvas.assert_accessible()

    await canvas.say("A REFUND, please")
    await expect(canvas.chat).to_contain_text("Money back.")
    await expect(canvas.node("Thanks").get_by_role("img", name="skipped")).to_be_visible()
    assert [edge.get("port") for edge in (await canvas.saved())["edges"]] == [None, "money", "otherwise"]
    await canvas.show("Runs")
    await canvas.page.get_by_role("link", name="A REFUND, please").click()
    await expect(canvas.page.get_by_text("Switch chose money.")).to_be_visible()


async def test_an_edges_port_is_chosen_in_its_targets_connections(canvas):
    await canvas.open({**DOCUMENT, "nodes": DOCUMENT["nodes"][::2], "edges": [{"source": "chat", "target": "a"}]})
    await canvas.select("Money")
    await canvas.settings.get_by_label("What Chat sends").select_option("payload")
    await expect(canvas.edges).to_contain_text("payload")
    assert (await canvas.saved())["edges"] == [{"source": "chat", "target": "a", "port": "payload"}]
