"""A run's answer for those who have no canvas to look at: its sources, its files, and what a guest may be told."""

import re
from urllib.parse import unquote

from deepnode.runs.history.objects import Run, RunSource
from deepnode.spec.control import DAILY_LIMIT, NO_ANSWER, STOPPED_BY_USER

FAILED = "Sorry, I could not finish that. Please try again."

_LINK = re.compile(r"\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))")
_NOT_OF_THE_PATH = re.compile(r"^(sandbox:|file://)?(/workspace(?=/)|/mnt/data(?=/)|\.(?=/))?/*")


def plain_ending(run: Run) -> str:
    """For a guest: what takes the place of an output that names settings or causes. Empty for a real answer."""
    if run.status == "completed" and not run.output.startswith(NO_ANSWER):
        return ""
    if run.status == "stopped" and DAILY_LIMIT in run.output:
        return "Today's limit is reached, so I had to stop. Please write again tomorrow."
    reasons = (STOPPED_BY_USER, "a newer message", "the conversation was cleared")
    return "Stopped." if any(f"Stopped because {each}" in run.output for each in reasons) else FAILED


def linked_paths(run: Run) -> set[str]:
    """Of the files that the answer links to or shows. Models also write the shell's paths."""
    targets = (unquote(in_brackets or plain) for in_brackets, plain in _LINK.findall(run.output))
    return {_NOT_OF_THE_PATH.sub("/", target, count=1) for target in targets}


def cited_sources(run: Run) -> str:
    """Lines to follow the answer, which say what its citations stand for. A guest is not told the names of files."""
    cited = {
        int(each) for group in re.findall(r"\[(\d{1,4}(?:, ?\d{1,4})*)\]", run.output) for each in group.split(",")
    }
    sources = (each for node in run.nodes.values() for each in node.sources if each.number in cited)
    lines = [f"[{each.number}] {each.url or _document_of(each, run.is_guest)}" for each in sources]
    return "\n\n" + "  \n".join(lines) if lines else ""


def _document_of(source: RunSource, is_guest: bool) -> str:
    return "An internal document" if is_guest else ", ".join(filter(None, [source.title, source.place]))
