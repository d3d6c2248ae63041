"""What Open WebUI and LibreChat say in their headers, and what Open WebUI adds to a chat."""

import json
import re
from collections.abc import Mapping

from deepnode.publishing.branches import START
from deepnode.spec.errors import InputError

# These two always send the whole chat.
CHAT_HEADERS = ("x-openwebui-chat-id", "x-librechat-conversation-id")
_OPEN_WEBUI_REPLY_HEADER = "x-openwebui-message-id"
REPLY_HEADERS = (_OPEN_WEBUI_REPLY_HEADER, "x-librechat-message-id")
_TASK_HEADER = "x-openwebui-task"

# What JavaScript and Python write for no value. As a name, it would make all such callers one person.
_NO_VALUE = ("", "null", "None")
# LibreChat's id for a chat that has none yet.
_NO_CHAT = {(name, "new") for name in ("x-deepnode-chat", *CHAT_HEADERS)}

_TASK_OPENING = "### Task:"
# For a connection that sends no headers at all. The other chores end with the chat's history.
_CHORE_OPENINGS = (
    f"{_TASK_OPENING}\nSummarize the conversation history that will be compacted",
    f"{_TASK_OPENING}\nYou are an autocompletion system",
    "Your task is to reflect the speaker's likely facial expression",
    "Review the completed conversation turn and decide whether long-term memory",
)
# Open WebUI would show or keep any text as the result. With none, it does without, or makes its own.
_CHORES_OF_PLAIN_TEXT = ("context_compaction", "emoji_generation", "image_prompt_generation")
_CONTEXT_END = "</context>"
_FILE_LIST = re.compile(r"\A<attached_files>\n(?:<file .*/>\n)+</attached_files>\s*")
_MAY_BE_A_CHORE = (
    "This may be one of Open WebUI's own chores, so it was not given to the agent. "
    "Paste the headers that Publish shows into the connection's settings in Open WebUI."
)


def header(headers: Mapping[str, str], *names: str) -> str:
    """A placeholder that a program had nothing to fill with counts as no value."""
    for name in names:
        value = headers.get(name, "").strip()
        if not (value in _NO_VALUE or (name, value) in _NO_CHAT or value.startswith("{{")):
            return value
    return ""


def parent_id(headers: Mapping[str, str], *, is_alone: bool) -> str:
    """Of the reply that the message follows. What LibreChat calls the parent is the message itself."""
    is_first = is_alone and header(headers, _OPEN_WEBUI_REPLY_HEADER)
    return header(headers, "x-openwebui-user-message-parent-id") or (START if is_first else "")


def _is_open_webui(headers: Mapping[str, str]) -> bool:
    return any(name.startswith("x-openwebui-") for name in headers)


def answer_to_chore(headers: Mapping[str, str], prompt: str, *, looks_like_one: bool) -> str | None:
    """For Open WebUI's requests for a title, a summary and the like. None if the request is for the agent.

    A chore quotes the chat, so an agent might carry out its requests again. It is one message, and is not streamed.
    """
    if task := header(headers, _TASK_HEADER):
        if task == "moa_response_generation":
            raise InputError("An agent does not merge other models' responses. Choose another model for that.")
        return "" if task in _CHORES_OF_PLAIN_TEXT else _empty_results(prompt)
    if not looks_like_one or headers.get(_TASK_HEADER) == "" or header(headers, *REPLY_HEADERS):
        return None
    if prompt.startswith(_TASK_OPENING) and prompt.rstrip().endswith("</chat_history>"):
        return _empty_results(prompt)
    if _is_open_webui(headers) or prompt.startswith(_CHORE_OPENINGS):
        raise InputError(_MAY_BE_A_CHORE)
    return None


def _empty_results(prompt: str) -> str:
    first_message = re.search(r"<chat_history>\s*(?:USER: )?(.*)", prompt)
    title = " ".join((first_message[1] if first_message else "Chat").split()[:6])[:60]
    return json.dumps({"title": title, "tags": [], "follow_ups": [], "queries": [], "tool_calls": [], "text": ""})


def context_and_words(headers: Mapping[str, str], part: str) -> tuple[str, str]:
    """In a chat with a document, Open WebUI puts its passages before each text part of the newest message."""
    context, words = "", part
    if _is_open_webui(headers) or part.startswith(_TASK_OPENING):
        # The last one, since a passage may have it too.
        before, end, after = part.rpartition(_CONTEXT_END)
        if "<context>" in before:
            context, words = before + end, after.lstrip()
    return context, _FILE_LIST.sub("", words, count=1)
