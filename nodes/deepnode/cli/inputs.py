"""Reads the message and its attachments, refusing what is past a limit before it is loaded."""

import sys
from collections.abc import Sequence
from pathlib import Path

from deepnode.cli.console import say
from deepnode.documents.encoding import decode_text
from deepnode.plumbing.text import unique_name
from deepnode.spec import limits
from deepnode.spec.errors import InputError
from deepnode.workflow.parsing import read_document
from deepnode.workflow.validation import ValidWorkflow, validate

_MOST_BYTES_PER_CHARACTER = 4


def read_message(argument: str) -> str:
    if argument != "-":
        return argument
    most = (limits.MESSAGE_CHARACTERS + 1) * _MOST_BYTES_PER_CHARACTER
    content = sys.stdin.buffer.read(most + 1)
    if len(content) > most:
        raise InputError(f"The message is past the limit of {limits.MESSAGE_CHARACTERS:,} characters. Attach it.")
    text = decode_text(content)
    if text is None:
        raise InputError("What was piped in is not text. Attach it with --file.")
    text = text.replace("\r\n", "\n").removesuffix("\n")
    limits.check_text(text)
    return text


def read_attachments(paths: Sequence[Path]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    try:
        limits.check_attachment_sizes((path.name, path.stat().st_size) for path in paths)
        for path in paths:
            with path.open("rb") as file:  # A pipe has no size to check beforehand.
                files[unique_name(path.name, files)] = file.read(limits.ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot attach {error.filename}: {error.strerror}.") from None
    limits.check_attachments(files)
    return files


def read_workflow(file: Path) -> ValidWorkflow:
    workflow = validate(read_document(file))
    for warning in workflow.warnings:
        say(f"Warning: {warning}", "yellow")
    return workflow
