"""Edits of settings and their rows. Each picks its own place, unless it is given one."""

from tests.browser.random_edits.model import Form, mention
from tests.browser.random_edits.screen import Field, Row

MOST_ROWS = 4


def new_value(user, field):
    setting, taken = field.setting, [field.form[field.setting]]
    # Ordered rows get names of their own. Two files or headers may share one, which the form has to survive.
    if field.row and field.row.setting.is_ordered and setting is field.row.setting.parts[0]:
        taken = [row[setting] for row in field.node[field.row.setting]]
    choices = list(setting.choices)
    if setting.kind == "prompt":
        choices += [f"See {mention(node.name)}" for node in user.meant.nodes if node.kind == "step"]
    return user.random.choice([each for each in choices if each not in taken])


async def begin_typing(user, field):
    """Puts the cursor into the field, and removes or selects its text. Keys then go wherever the focus is."""
    await user.tab.choose(field.node)
    control, keyboard = await user.tab.control(field), user.tab.page.keyboard
    if field.setting.kind == "tool":
        await control.select_option("*")
        control = (await user.tab.row(field.row)).get_by_label("Name or pattern")
    await control.focus()
    if field.setting.kind == "text" and user.random.random() < 0.5:
        await keyboard.press("Control+End")
        for _ in field.form[field.setting]:
            await keyboard.press("Backspace")
    else:
        await keyboard.press("Control+a")


async def change_field(user, field=None, value=None):
    field = field or user.random.choice(user.fields())
    value = new_value(user, field) if value is None else value
    keyboard = user.tab.page.keyboard
    async with user.step(f"Set {field} to {value!r}"):
        if field.setting.kind == "switch":
            await user.tab.choose(field.node)
            await (await user.tab.control(field)).press("Enter")
        else:
            await begin_typing(user, field)
            await (keyboard.type(value) if value else keyboard.press("Delete"))
        if field.setting.kind == "number":
            await keyboard.press("Enter")
        field.form.values[field.setting.key] = value


async def rename_branches_together(user):
    """Each wire stays with its rule, though for a while no rule has a name."""
    fields = [field for field in user.fields() if field.setting.key == "port" and field.form[field.setting]][:2]
    for field in fields:
        await change_field(user, field, "")
    for field in user.random.sample(fields, len(fields)):
        await change_field(user, field)
    # Undo would bring back equal rules with different wires, and nothing tells those apart when one is moved.
    user.forget_history()


async def type_number_slowly(user):
    """Nothing of it is stored until it is finished, in one of the ways to finish it."""
    if not (fields := [field for field in user.fields() if field.setting.kind == "number"]):
        return
    field = user.random.choice(fields)
    value, ending = new_value(user, field), user.random.choice(["Enter", "Tab", "another node", "a reload"])
    keyboard, half = user.tab.page.keyboard, user.random.randint(1, len(value))
    async with user.step(f"Type {value!r} into {field}, pause after {value[:half]!r}, and end with {ending}"):
        await begin_typing(user, field)
        await keyboard.type(value[:half])
        await user.check(typing=(field, value[:half]))
        await keyboard.type(value[half:])
        if ending == "another node":
            await user.tab.choose(user.meant.nodes[0])
        elif ending == "a reload":
            await user.tab.page.reload()
        else:
            await keyboard.press(ending)
        field.form.values[field.setting.key] = value
    if ending == "a reload":
        user.forget_history()


async def add_row(user, node=None, setting=None):
    if node is None:
        lists = [(node, each) for node in user.meant.nodes for each in node.settings if each.parts]
        if not (lists := [(node, each) for node, each in lists if len(node[each]) < MOST_ROWS]):
            return
        node, setting = user.random.choice(lists)
    rows, form = node[setting], Form(setting.parts)
    row = Row(node, setting, form, len(rows))

    async def press_add():
        await user.tab.choose(node)
        await user.tab.group(setting).get_by_role("button", name="Add a ").last.press("Enter")
        rows.append(form)

    if setting.kind == "table":
        # A blank line is no change yet.
        await user.note(f"Add {row}")
        await press_add()
        await change_field(user, Field(node, setting.parts[0], row))
        earlier = next(each for each in user.past[-1].nodes if each.name == node.name)
        earlier[setting].pop()
        return
    async with user.step(f"Add {row}"):
        await press_add()
        if setting.kind == "files":
            paths = (f"/file-{number}.md" for number in range(1, len(rows) + 1))
            form.values["path"] = next(path for path in paths if path not in [r.values.get("path") for r in rows])
        if setting.key == "tool_rules":
            form.settings = setting.parts[:1]  # A new rule asks, and only one that allows has a number.
    await change_field(user, Field(node, setting.parts[0], row))


async def delete_row(user, row=None):
    if not (rows := user.rows()):
        return
    row = row or user.random.choice(rows)
    async with user.step(f"Remove {row}"):
        await user.tab.choose(row.node)
        await (await user.tab.row(row)).get_by_role("button", name="Remove ").press("Enter")
        user.meant.remove_row(row.node[row.setting], row.form)


async def move_row(user, row=None):
    """The focus has to go with the row, or the next key would act on another."""
    if not (rows := [row for row in user.rows() if row.setting.is_ordered and row.index]):
        return
    row = row or user.random.choice(rows)
    async with user.step(f"Move {row} up"):
        await user.tab.choose(row.node)
        shown = await user.tab.row(row)
        element = await shown.element_handle()
        await shown.get_by_role("button", name=" up").press("Enter")
        moved = user.tab.rows(row.setting).nth(row.index - 1)
        assert await moved.evaluate("(row, before) => row === before", element), "Another row took its place."
        forms = row.node[row.setting]
        forms.insert(row.index - 1, forms.pop(row.index))
