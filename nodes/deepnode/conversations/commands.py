"""The chat commands, which deepnode answers by itself, with no model call."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from deepnode.conversations import words
from deepnode.conversations.service import Conversations
from deepnode.languages.catalogues import ENGLISH, Language
from deepnode.languages.notices import Notice, joined
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import counted
from deepnode.runs.record import RunRecord
from deepnode.runs.tasks import describe_task
from deepnode.spec.audience import Audience
from deepnode.spec.handover import PERSON_COMMAND
from deepnode.spec.triggers import Message
from deepnode.spec.usage import Usage
from deepnode.workflow.settings import set_on_agents

STARTING_AGAIN = ("new", "forget")
_COMMAND = re.compile(r"/(\w+)(?:\s|$)")


def command_in(message: Message) -> str:
    """Empty unless it is one of ours. Any other text that starts with a slash goes to the agent."""
    found = None if message.files else _COMMAND.match(message.text)
    if not found or (command := found[1].lower()) not in words.CHAT_COMMANDS:
        return ""
    # Whoever writes "/forget my address" does not mean to lose everything.
    has_more = bool(message.text[found.end() :].strip())
    return "" if command in STARTING_AGAIN and has_more else command


def recalls(document: Mapping[str, Any]) -> bool:
    """Whether `/new` leaves this workflow's messages to be found."""
    return bool(set_on_agents(document, "enable_recall"))


async def obey(
    command: str,
    conversations: Conversations,
    conversation_id: str,
    audience: Audience,
    language: Language,
    *,
    introduction: str = "",
    reminders: Sequence[str] = (),
    offers_person: bool = False,
    recalls: bool = False,
) -> str:
    """Returns the reply, which may be empty. Each can be repeated after a crash, as later messages wait behind it."""
    if command in STARTING_AGAIN:
        # A group has no recall, so there the commands neither touch it nor speak of it.
        is_personal = await conversations.is_personal(conversation_id)
        recalls = recalls and is_personal
        is_kept = command == "new" and recalls
        stopped = await conversations.clear(conversation_id, audience, keeps_recall=is_kept)
        if command == "forget" and is_personal:
            await conversations.forget_earlier(conversation_id)
        done = (
            Notice("new_with_recall") if is_kept else Notice("all_forgotten") if recalls else Notice("new_conversation")
        )
        return joined(done, *_what_became_of(stopped, len(reminders))).say(language)
    if command == "stop":
        stopped = await conversations.stop_all(conversation_id, audience)
        # A stopped run answers for itself.
        said = [*([] if stopped else [Notice("nothing_runs")]), *_what_became_of(stopped, len(reminders))]
        return joined(*said).say(language) if said else ""
    if command == "tasks":
        return _listing(await tasks_in_words(conversations, conversation_id, audience, language), reminders, language)
    if command == "cost":
        if audience == "guest":
            return Notice("not_for_guests").say(language)
        return _cost(await conversations.usage(conversation_id))
    offered = (name for name in words.COMMANDS if name != "cost" or audience != "guest")
    menu = "\n".join(f"/{name}: {words.COMMANDS[name].say(language)}" for name in offered)
    if offers_person:
        menu = f"{PERSON_COMMAND}: {Notice('command_person').say(language)}\n{menu}"
    return "\n\n".join(filter(None, [introduction, menu]))


def _what_became_of(stopped: Sequence[RunRecord], kept_reminders: int) -> list[Notice]:
    said = []
    if tasks := sum(each.kind == "task" for each in stopped):
        said.append(Notice("tasks_stopped", count=tasks))
    if kept_reminders:
        said.append(Notice("reminders_kept", count=kept_reminders))
    return said


async def tasks_in_words(
    conversations: Conversations, conversation_id: str, audience: Audience, language: Language = ENGLISH
) -> list[str]:
    """What a subagent was told is among the workflow's insides."""
    tasks = await conversations.runs.storage.call(conversations.runs.tasks.under_way, conversation_id)
    return [Notice("under_way").say(language) if audience == "guest" else redact(describe_task(task)) for task in tasks]


def _listing(tasks: Sequence[str], reminders: Sequence[str], language: Language) -> str:
    lists = {Notice("tasks_heading").say(language): tasks, Notice("reminders_heading").say(language): reminders}
    parts = ["\n".join([title, *(f"• {line}" for line in lines)]) for title, lines in lists.items() if lines]
    last = Notice("how_to_cancel") if parts else Notice("nothing_pending")
    return "\n\n".join([*parts, last.say(language)])


def _cost(usages: list[Usage]) -> str:
    if not usages:
        return "This conversation has cost nothing so far."
    total = f"This conversation, {counted(len(usages), 'message')}:\n{Usage.sum(usages).describe()}"
    return total if len(usages) == 1 else f"{total}\n\nThe last message:\n{usages[0].describe()}"
