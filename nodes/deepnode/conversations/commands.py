"""The chat commands, which deepnode answers by itself, with no model call."""

import re
from collections.abc import Sequence

from deepnode.conversations import words
from deepnode.conversations.service import Conversations
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import counted
from deepnode.runs.tasks import describe_task
from deepnode.spec.audience import Audience
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Usage

_COMMAND = re.compile(r"/(\w+)(?:\s|$)")


def command_in(message: Message) -> str:
    """Empty unless it is one of ours. Any other text that starts with a slash goes to the agent."""
    found = None if message.files else _COMMAND.match(message.text)
    return found[1].lower() if found and found[1].lower() in words.CHAT_COMMANDS else ""


async def obey(
    command: str,
    conversations: Conversations,
    conversation_id: str,
    audience: Audience,
    *,
    introduction: str = "",
    reminders: Sequence[str] = (),
) -> str:
    """Returns the reply, which may be empty. Each can be repeated after a crash, as later messages wait behind it."""
    if command in ("new", "stop"):
        end = conversations.clear if command == "new" else conversations.stop_all
        stopped = await end(conversation_id, audience)
        # A stopped run answers for itself.
        lead = words.NEW_CONVERSATION if command == "new" else "" if stopped else words.NOTHING_RUNS
        return f"{lead} {words.what_became_of(sum(each.kind == 'task' for each in stopped), len(reminders))}".strip()
    if command == "tasks":
        return _listing(await tasks_in_words(conversations, conversation_id, audience), reminders)
    if command == "cost":
        return words.NOT_FOR_GUESTS if audience == "guest" else _cost(await conversations.usage(conversation_id))
    offered = (name for name in words.CHAT_COMMANDS if name != "cost" or audience != "guest")
    return "\n\n".join(
        filter(None, [introduction, "\n".join(f"/{name}: {words.CHAT_COMMANDS[name]}" for name in offered)])
    )


async def tasks_in_words(conversations: Conversations, conversation_id: str, audience: Audience) -> list[str]:
    """What a subagent was told is among the workflow's insides."""
    tasks = await conversations.runs.storage.call(conversations.runs.tasks.under_way, conversation_id)
    return ["Under way" if audience == "guest" else redact(describe_task(task)) for task in tasks]


def _listing(tasks: Sequence[str], reminders: Sequence[str]) -> str:
    lists = {"Background tasks:": tasks, "Reminders:": reminders}
    parts = ["\n".join([title, *(f"• {line}" for line in lines)]) for title, lines in lists.items() if lines]
    return "\n\n".join([*parts, "To cancel one, just ask me."]) if parts else words.NOTHING_PENDING


def _cost(usages: list[Usage]) -> str:
    if not usages:
        return words.NO_COST
    total = f"This conversation, {counted(len(usages), 'message')}:\n{Usage.sum(usages).describe()}"
    return total if len(usages) == 1 else f"{total}\n\nThe last message:\n{usages[0].describe()}"
