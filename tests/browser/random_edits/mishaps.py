"""What happens around the edits: undo, reloads, a second tab, and saves that fail."""

from copy import deepcopy

from tests.browser.random_edits.form_edits import add_row, change_field, delete_row, move_row
from tests.browser.random_edits.screen import Field
from tests.browser.random_edits.user import DRAFT

RETRY_DELAY_MS = 3000


async def undo_and_redo(user):
    for _ in range(user.random.randint(1, 3)):
        await _travel(user, "Undo (Ctrl+Z)", user.past, user.future)
    for _ in range(user.random.randint(0, 2)):
        await _travel(user, "Redo (Ctrl+Shift+Z)", user.future, user.past)


async def _travel(user, button, ahead, behind):
    if ahead:
        await user.note(button)
        await user.tab.button(button).press("Enter")
        behind.append(user.meant)
        user.meant = ahead.pop()
        await user.check()


async def reload(user):
    await user.reload()
    await user.check()


async def change_tabs(user):
    await user.change_tabs()


async def edit_two_fields_in_two_tabs(user):
    """Both changes are kept, and undo takes back only the tab's own."""
    first = user.random.choice(user.fields())
    apart = [field for field in user.fields() if _are_apart(field, first)]
    if not apart:
        return
    second = user.random.choice(apart)
    await user.change_tabs()
    await change_field(user, first)
    await user.change_tabs(catches_up=False)
    await change_field(user, second)
    await _travel(user, "Undo (Ctrl+Z)", user.past, user.future)


def _are_apart(one, other):
    """Files and headers are one value while two of them share a name, so two tabs keep to different ones."""
    if one.row and other.row and one.node is other.node and one.row.setting is other.row.setting:
        return one.row.setting.is_ordered and _all_have_names(one.row) and one.form is not other.form
    return one != other


def _all_have_names(row):
    """Two blank rows are equal, so a tab cannot know which one the other has meant."""
    return all(each[row.setting.parts[0]] for each in row.node[row.setting])


async def edit_one_list_in_two_tabs(user):
    ordered = [row for row in user.rows() if row.setting.is_ordered and _all_have_names(row)]
    pairs = [(a, b) for a in ordered for b in ordered if a != b and a.node is b.node and a.setting is b.setting]
    if not pairs:
        return
    first, second = user.random.choice(pairs)

    async def change(user, row):
        await change_field(user, Field(row.node, user.random.choice(row.form.settings), row))

    async def add(user, row):
        await add_row(user, row.node, row.setting)

    await user.change_tabs()
    await user.random.choice([change, add, delete_row, *([move_row] if first.index else [])])(user, first)
    await user.change_tabs(catches_up=False)
    await user.random.choice([change, add, delete_row])(user, second)


async def edit_while_saving_fails(user):
    """The changes stay on screen, also after a reload, and are saved once that works again."""

    async def refuse(route):
        await (route.abort() if route.request.method == "PUT" else route.fallback())

    page = user.tab.page
    await user.note("Saving begins to fail")
    await page.route(DRAFT, refuse)
    user.unsaved = deepcopy(user.meant)
    await change_field(user)
    if user.random.random() < 0.5:
        await reload(user)
    await user.note("Saving works again")
    await page.unroute(DRAFT)
    user.unsaved = None
    await page.clock.fast_forward(RETRY_DELAY_MS)
    await user.check()
