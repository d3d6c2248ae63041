"""The view of a finished run, as the replies that tell of it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from deepnode.conversations.views import View
from deepnode.languages.notices import Notice
from deepnode.plumbing.content import Content
from deepnode.plumbing.text import unique_name
from deepnode.runs.records import RunRecords
from deepnode.spec.channel_config import ChannelConfig
from deepnode.spec.channels import Address, Channel, Reply
from deepnode.spec.limits import MEGABYTE


def replies_for(view: View, to: Address, channel: Channel, records: RunRecords) -> Iterator[Reply]:
    """Blocking. Each file is read only when its reply is taken."""
    if view.answer or view.byline:
        # A file is sent beside the answer, so of a link to it only the label stays.
        text = view.cited_answer(lambda link, file: link.label.strip() or PurePosixPath(file.path).name)
        yield Reply(to=to, kind="answer", text=text)
    if view.remark:
        yield Reply(to=to.unquoted() if view.answer else to, text=view.remark)
    yield from _files(view, to.unquoted(), channel, records)


def _files(view: View, to: Address, channel: Channel, records: RunRecords) -> Iterator[Reply]:
    config = channel.context.config
    sends_all = view.is_from_person or not isinstance(config, ChannelConfig) or config.send_files == "all"
    names: set[str] = set()
    for file in (file for file in view.files if file.is_linked or sends_all):
        names.add(name := unique_name(_file_name(file.path), names))
        if not file.size:
            yield Reply(to=to, text=Notice("file_is_empty", path=file.path).say(to.language))
        elif channel.max_file_bytes is not None and file.size > channel.max_file_bytes:
            megabytes = f"{channel.max_file_bytes / MEGABYTE:.3g}"
            yield Reply(to=to, text=Notice("file_is_oversized", path=file.path, megabytes=megabytes).say(to.language))
        else:
            stored = (
                records.output_files(view.run_id, file.node, [file.path])
                if file.node
                else records.attachments(view.run_id)
            )
            yield Reply(to=to, kind="file", file_name=name, content=stored.get(file.path, b""))


def _file_name(path: str) -> str:
    return re.sub(r'[\x00-\x1f\x7f"\\]', "_", PurePosixPath(path).name) or "file"


def attachment_reply(to: Address, name: str, content: Content, channel: Channel) -> Reply:
    """Blocking. For what a user has sent, as it is passed on to an owner."""
    if not content.size or content.size > (channel.max_file_bytes or content.size):
        return Reply(to=to, text=f"{_file_name(name)} cannot be sent here. It is in the Inbox on the canvas.")
    return Reply(to=to, kind="file", file_name=_file_name(name), content=b"".join(content.pieces()))
