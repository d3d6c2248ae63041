"""The view of a finished run, as the replies that tell of it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from deepnode.conversations.views import View
from deepnode.languages.notices import Notice
from deepnode.plumbing.text import unique_name
from deepnode.runs.records import RunRecords
from deepnode.spec.channel_config import ChannelConfig
from deepnode.spec.channels import Address, Channel, Reply
from deepnode.spec.limits import MEGABYTE


def replies_for(view: View, to: Address, channel: Channel, records: RunRecords) -> Iterator[Reply]:
    """Blocking. Each file is read only when its reply is taken."""
    if view.answer:
        # A file is sent beside the answer, so of a link to it only the label stays.
        text = view.cited_answer(lambda link, file: link.label.strip() or PurePosixPath(file.path).name)
        yield Reply(to=to, kind="answer", text=text)
    if view.remark:
        yield Reply(to=to.unquoted() if view.answer else to, text=view.remark)
    yield from _files(view, to.unquoted(), channel, records)


def _files(view: View, to: Address, channel: Channel, records: RunRecords) -> Iterator[Reply]:
    config = channel.context.config
    sends_all = not isinstance(config, ChannelConfig) or config.send_files == "all"
    names: set[str] = set()
    for file in (file for file in view.files if file.is_linked or sends_all):
        name = unique_name(re.sub(r'[\x00-\x1f\x7f"\\]', "_", PurePosixPath(file.path).name) or "file", names)
        names.add(name)
        if not file.size:
            yield Reply(to=to, text=Notice("file_is_empty", path=file.path).say(to.language))
        elif channel.max_file_bytes is not None and file.size > channel.max_file_bytes:
            megabytes = f"{channel.max_file_bytes / MEGABYTE:.3g}"
            yield Reply(to=to, text=Notice("file_is_oversized", path=file.path, megabytes=megabytes).say(to.language))
        else:
            content = records.output_files(view.run_id, file.node, [file.path])[file.path]
            yield Reply(to=to, kind="file", file_name=name, content=content)
