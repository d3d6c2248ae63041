"""After each of many random edits, what the user meant, what the screen shows and the stored draft are the same.

DEEPNODE_EDIT_SEEDS chooses other seeds, such as `7` or `100-150`. An odd seed edits a workflow that is live.
"""

import os

import pytest

from tests.browser.random_edits import form_edits, graph_edits, mishaps
from tests.browser.random_edits.stored import meaning_of
from tests.browser.random_edits.user import User, first_workflow
from tests.support.nodes import made_public

EDITS = [
    graph_edits.add_node,
    graph_edits.delete_node,
    graph_edits.rename_node,
    graph_edits.copy_node,
    graph_edits.cut_and_paste,
    graph_edits.add_wire,
    graph_edits.delete_wire,
    *[form_edits.change_field] * 4,
    *[form_edits.type_number_slowly] * 2,
    *[form_edits.add_row] * 2,
    form_edits.delete_row,
    form_edits.move_row,
    form_edits.rename_branches_together,
    *[mishaps.undo_and_redo] * 2,
    mishaps.reload,
    mishaps.change_tabs,
    mishaps.edit_two_fields_in_two_tabs,
    mishaps.edit_one_list_in_two_tabs,
    mishaps.edit_while_saving_fails,
]


def seeds():
    first, _, last = os.environ.get("DEEPNODE_EDIT_SEEDS", "0-1").partition("-")
    return range(int(first), int(last or first) + 1)


@pytest.mark.timeout(900)  # It takes dozens of steps, with a check after each.
@pytest.mark.parametrize("seed", seeds())
async def test_the_screen_and_the_stored_draft_are_what_the_user_meant(canvas, seed):
    meant, document = first_workflow()
    is_live = seed % 2 == 1
    await canvas.open(made_public(document) if is_live else document)
    user = User(canvas, meant, seed)
    await user.hold_saves_of_stale_tabs()
    try:
        for edit in user.random.sample(EDITS, len(EDITS)):
            await edit(user)
            expected = document if is_live else user.drafting.draft()
            assert meaning_of(user.drafting.live()) == meaning_of(expected)
        for node in user.meant.nodes:
            await user.tab.choose(node)
            await user.check()
    except Exception as error:
        steps = [f"{number}. {words}" for number, words in enumerate(user.steps, 1)]
        error.add_note("\n".join([f"Repeat this with DEEPNODE_EDIT_SEEDS={seed}. The steps were:", *steps]))
        raise
