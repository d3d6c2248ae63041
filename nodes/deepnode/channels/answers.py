"""A finished run as the replies that tell of it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from deepnode.plumbing.text import clip, unique_name, well_formed
from deepnode.runs.history.objects import Run
from deepnode.runs.records import RunRecords
from deepnode.runs.tasks import report_in
from deepnode.runs.wording import FAILED, cited_sources, linked_paths, plain_ending
from deepnode.spec import limits
from deepnode.spec.channels import Address, Channel, Reply


def answer_of(run: Run, to: Address, channel: Channel, records: RunRecords) -> Iterator[Reply]:
    """Blocking. Each file is read only when its reply is taken."""
    # The run that a message joined answers for both, and a task's report answers for the task.
    if not (run.joined_to or run.subagent or run.is_silent):
        yield _text(run, to, channel)
        if run.origin == "task" and run.status != "completed" and not run.is_guest:
            yield Reply(to=to, kind="answer", text=well_formed(report_in(run.text)))
        yield from _files(run, to.unquoted(), channel, records)


def _text(run: Run, to: Address, channel: Channel) -> Reply:
    if run.is_guest and (plain := plain_ending(run)):
        return Reply(to=to, text=plain)
    if run.status != "failed":
        text = well_formed(run.output + cited_sources(run)) if run.output.strip() else "The answer was empty."
        return Reply(to=to, kind="answer", text=text)
    cause = re.sub(r"^node '[^']*': ", "", run.error or "").partition("Traceback")[0].strip().partition("\n")[0]
    shown = clip(well_formed(cause[:1].upper() + cause[1:]), 300) if channel.shows_causes else ""
    return Reply(to=to, text=f"{FAILED}\n\n{shown}".strip())


def _files(run: Run, to: Address, channel: Channel, records: RunRecords) -> Iterator[Reply]:
    written = [(node_id, file.path, file.size) for node_id, node in run.nodes.items() for file in node.files]
    if channel.sends_linked_files_only:
        written = [each for each in written if each[1] in linked_paths(run)]
    names: set[str] = set()
    for node_id, path, size in written:
        name = unique_name(re.sub(r'[\x00-\x1f\x7f"\\]', "_", PurePosixPath(path).name) or "file", names)
        names.add(name)
        if not size:
            yield Reply(to=to, text=f"I wrote {path}, which is empty.")
        elif channel.max_file_bytes is not None and size > channel.max_file_bytes:
            limit = f"{channel.max_file_bytes / limits.MEGABYTE:.3g} MB"
            yield Reply(to=to, text=f"I wrote {path}, which is larger than the {limit} that I can send here.")
        else:
            content = records.output_files(run.run_id, node_id, [path])[path]
            yield Reply(to=to, kind="file", file_name=name, content=content)
