"""What the bots remember: which groups have moved."""

from deepnode import ChannelContext


async def first_id(context: ChannelContext, chat_id: int) -> int:
    """A group that became a supergroup keeps its memory under its first id."""
    return int(await context.note(f"moved:{chat_id}") or chat_id) if chat_id < 0 else chat_id


async def note_move(context: ChannelContext, old_id: int, new_id: int) -> None:
    await context.set_note(f"moved:{new_id}", await first_id(context, old_id))
