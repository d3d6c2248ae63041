"""The size limits, and the check of an incoming message against them."""

from collections.abc import Iterable, Mapping

from deepnode.languages.notices import Notice
from deepnode.plumbing.content import Files
from deepnode.spec.errors import TooLargeError

MEGABYTE = 1024 * 1024

WORKFLOW_BYTES = 5 * MEGABYTE
WORKFLOW_NODES = 500
WORKFLOW_EDGES = 5000
OPENAPI_BYTES = 10 * MEGABYTE
WORKFLOW_DEPTH = 64
TOOL_RULES = 200
SUBAGENTS = 50
MESSAGE_CHARACTERS = 1_000_000
ATTACHMENT_BYTES = 25 * MEGABYTE
ATTACHMENTS = 20
RENDERED_CHARACTERS = 2 * MEGABYTE
WEBHOOK_BYTES = MEGABYTE
WEBHOOK_FORM_BYTES = 10 * MEGABYTE
COMPLETION_BYTES = 40 * MEGABYTE
VISITOR_FILES_BYTES = 10 * MEGABYTE
GUEST_BYTES = 100 * MEGABYTE
ADDRESS_DAILY_BYTES = 200 * MEGABYTE
KEY_DAILY_BYTES = 1000 * MEGABYTE
GUESTS_DAILY_BYTES = 1000 * MEGABYTE
VISITOR_CHARACTERS = 20_000
QUEUED_MESSAGES = 100
BACKGROUND_TASKS = 5
REMINDERS = 20
REMINDER_MINUTES = 5
HANDED_OVER_BYTES = 500 * MEGABYTE
READ_BYTES = 100 * MEGABYTE
UNPACKED_BYTES = 250 * MEGABYTE
SHELL_MEMORY_BYTES = 2048 * MEGABYTE
SHELL_PROCESSES = 256
SHELL_DISK_BYTES = 1024 * MEGABYTE
TEST_FOLDER_BYTES = 500 * MEGABYTE
TEST_FOLDER_FILES = 50_000
CASES = 500
CASES_BYTES = 20 * MEGABYTE


def check_text(text: str) -> None:
    if len(text) > MESSAGE_CHARACTERS:
        raise TooLargeError(Notice("message_too_long", characters=len(text), most=MESSAGE_CHARACTERS))


def check_attachment_sizes(sizes: Iterable[tuple[str, int]]) -> None:
    listed = list(sizes)
    if len(listed) > ATTACHMENTS:
        raise TooLargeError(Notice("too_many_attachments", attachments=len(listed), most=ATTACHMENTS))
    for name, size in listed:
        if size > ATTACHMENT_BYTES:
            raise TooLargeError(
                Notice("attachment_too_large", name=name, size=size, megabytes=ATTACHMENT_BYTES // MEGABYTE)
            )


def check_attachments(files: Mapping[str, bytes]) -> None:
    check_attachment_sizes(Files(files).sizes.items())
