from urllib.parse import unquote

from hypothesis import given
from hypothesis import strategies as st

from deepnode.spec.identity import Speaker, node_thread_id

IDS = st.text(":#%3A25a/", min_size=1, max_size=6) | st.text(min_size=1)


@given(IDS, st.none() | IDS, IDS, st.none() | IDS)
def test_a_thread_id_reads_back_as_its_parts_so_no_two_collide(user, chat, workflow, node):
    thread_id = Speaker(user, chat).conversation_id(workflow)
    if node is not None:
        thread_id = node_thread_id(thread_id, node)
    conversation, *suffix = thread_id.split("#")
    assert list(map(unquote, conversation.split(":"))) == [part for part in (user, chat, workflow) if part is not None]
    assert list(map(unquote, suffix)) == ([] if node is None else [node])
