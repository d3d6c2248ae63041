"""Edits of nodes and wires. One that has nothing to work on does nothing."""

from copy import deepcopy

from tests.browser.random_edits.settings import DECLARED, SETTINGS

MOST_NODES = 8
KEPT_TYPES = ("trigger_chat", "deep_agent", "switch")
NAMES = ("Solver", "Sort", "Sorter", "Thanks", "Reply", "Späte Antwort", "Step 2")


def _any_node(user):
    """The trigger stays, since it keeps a live workflow in use."""
    nodes = [node for node in user.meant.nodes if node.kind != "trigger"]
    return user.random.choice(nodes)


async def add_node(user):
    if len(user.meant.nodes) >= MOST_NODES:
        return
    node_type = user.random.choice([each for each in SETTINGS if each != "trigger_chat"])
    title, page = DECLARED[node_type]["title"], user.tab.page
    place = {"x": user.random.randrange(150, 500), "y": user.random.randrange(100, 500)}
    async with user.step(f"Drag on a {title}"):
        entry = user.tab.button(title, page.get_by_role("navigation", name="Nodes"))
        await entry.scroll_into_view_if_needed()
        await entry.drag_to(page.locator(".react-flow__pane"), target_position=place, force=True)
        starter = {"script": '["Hello from the script."]'} if node_type == "scripted_model" else {}
        node = user.meant.add(node_type, **starter)
        # A new agent has Files off, which hides its initial files.
        node.settings = tuple(each for each in node.settings if each.kind != "files")


async def delete_node(user):
    """An agent and a Switch stay, or most later edits would have nothing to work on."""
    types = [node.type for node in user.meant.nodes]
    spare = [node for node in user.meant.nodes if node.type not in KEPT_TYPES or types.count(node.type) > 1]
    if not spare:
        return
    node = user.random.choice(spare)
    async with user.step(f"Delete {node.name}"):
        await user.tab.choose(node)
        if user.random.random() < 0.5:
            await user.tab.page.keyboard.press("Delete")
        else:
            await user.tab.button("Delete this node").press("Enter")
        user.meant.remove(node)


async def rename_node(user):
    node = _any_node(user)
    name = user.random.choice([each for each in NAMES if each != node.name])
    async with user.step(f"Rename {node.name} to {name}"):
        await user.tab.choose(node)
        field = user.tab.settings.get_by_label("Node name")
        await field.select_text()
        await field.press_sequentially(name)
        await field.press("Tab")
        user.meant.rename(node, name)


async def copy_node(user):
    if len(user.meant.nodes) >= MOST_NODES:
        return
    node = _any_node(user)
    keys = user.random.choice([["Control+d"], ["Control+c", "Control+v"]])
    async with user.step(f"Copy {node.name} with {' and '.join(keys)}"):
        await user.tab.choose(node)
        for key in keys:
            await user.tab.page.keyboard.press(key)
        user.meant.duplicate(node)


async def cut_and_paste(user):
    node, whole = _any_node(user), deepcopy(user.meant)
    async with user.step(f"Cut {node.name}"):
        await user.tab.choose(node)
        await user.tab.page.keyboard.press("Control+x")
        user.meant.remove(node)
    async with user.step("Paste it"):
        await user.tab.page.keyboard.press("Control+v")
        user.meant = whole


async def add_wire(user):
    if not (wires := user.meant.possible_wires()):
        return
    wire = user.random.choice(wires)
    async with user.step(f"Connect {wire}"):
        await user.tab.choose(wire.source)
        await user.tab.wires_of(wire.port).get_by_role("button", name="Connect: ").press("Enter")
        on_canvas = user.tab.dialog.get_by_role("heading", name="On the canvas").locator("..")
        await on_canvas.locator(f"button:has(span:first-child:text-is('{wire.target.name}'))").click()
        user.meant.wires.append(wire)


async def delete_wire(user):
    if not (wires := [wire for wire in user.meant.wires if wire.source.kind == "step"]):
        return
    wire = user.random.choice(wires)
    async with user.step(f"Disconnect {wire}"):
        await user.tab.choose(wire.source)
        await user.tab.button(f"Disconnect {wire.target.name}", user.tab.wires_of(wire.port)).press("Enter")
        user.meant.wires.remove(wire)
