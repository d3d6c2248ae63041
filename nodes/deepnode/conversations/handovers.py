"""A person's reply, and a user's request for one, on any way in."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deepnode.plumbing.content import Files
from deepnode.plumbing.text import clip, well_formed
from deepnode.runs.handovers import PersonsReply
from deepnode.runs.intake import NewRun
from deepnode.runs.records import SavedRun
from deepnode.runs.service import Runs
from deepnode.spec import limits
from deepnode.spec.errors import ConflictError, InputError, NotFoundError
from deepnode.spec.handover import DEFAULT_TIMEOUT_HOURS, PERSON_COMMAND
from deepnode.spec.identity import Speaker
from deepnode.workflow.library import WorkflowLibrary
from deepnode.workflow.settings import set_on_agents

_ASKING = re.compile(rf"\s*{PERSON_COMMAND}(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)


def offers_person(document: Mapping[str, Any]) -> bool:
    """For a button or a menu, which is shown even while the workflow cannot run."""
    return bool(set_on_agents(document, "enable_handover"))


def request_for_person(new: NewRun) -> str | None:
    """The reason that follows the command, which may be empty. None for other messages, or if nobody is offered."""
    message = new.message
    if new.workflow.handover_hours is None or message.origin != "message" or message.is_one_off:
        return None
    found = _ASKING.fullmatch(message.text)
    return (found[1] or "").strip() if found else None


async def is_with_person(runs: Runs, conversation_id: str) -> bool:
    return await runs.storage.call(runs.records.standing_handover, conversation_id) is not None


def lock_of_user(workflow_id: str, user: str) -> str:
    """A reply copies who the user is from their last run, so it must not overlap with forgetting them."""
    return f"user:{Speaker(user).conversation_id(workflow_id)}"


async def reply_as_person(runs: Runs, workflow_id: str, speaker: Speaker, reply: PersonsReply) -> str:
    """It takes the conversation. Returns the id of the reply's run."""

    def last_run() -> SavedRun:
        WorkflowLibrary(runs.storage.database).get(workflow_id)
        if (last := runs.records.last_in(speaker.conversation_id(workflow_id))) is None:
            raise NotFoundError("There is no such conversation to reply in. Check its 'user' and its 'chat'.")
        if last.is_one_off:
            raise ConflictError("This message came with no chat, so no reply can reach its sender.")
        return runs.records.load(last.id)

    checked = _checked(reply)
    with await runs.storage.lock(lock_of_user(workflow_id, speaker.user)):
        saved = await runs.storage.call(last_run)
        hours = (await runs.builds.validate(saved.document)).handover_hours
        return await runs.reply(saved.record, checked, hours or DEFAULT_TIMEOUT_HOURS)


def _checked(reply: PersonsReply) -> PersonsReply:
    text, files = well_formed(reply.text).strip(), Files(well_formed(reply.files.data))
    limits.check_text(text)
    limits.check_attachments(files)
    if not text and not files:
        raise InputError("The reply is empty. Send some text or a file.")
    author = clip(" ".join(well_formed(reply.author).split()), 200)
    return replace(reply, author=author, text=text, files=files, key=reply.key and f"reply:{well_formed(reply.key)}")
