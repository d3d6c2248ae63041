"""A finished run as the letters that tell of it."""

import re
from pathlib import PurePosixPath

from deepnode.runs.records import RunRecords
from deepnode.runs.view import Run
from deepnode.spec import limits
from deepnode.spec.text import clip, unique_name, well_formed
from deepnode.telegram.formatting import formatted
from deepnode.telegram.letters import Letter, Place, letters

_UPLOAD_BYTES = 50 * limits.MEGABYTE


def text_letters(run: Run, place: Place, *, is_public: bool) -> list[Letter]:
    """Slow for a long answer. In a bot that is open to everyone, a failure's cause is left to the run history."""
    if run.status != "failed":
        return letters(place, formatted(well_formed(run.output))) or letters(place, "The answer was empty.")
    cause = re.sub(r"^node '[^']*': ", "", run.error or "").partition("Traceback")[0].strip().partition("\n")[0]
    shown = "" if is_public else clip(well_formed(cause[:1].upper() + cause[1:]), 300)
    return letters(place, f"Sorry, I could not finish that. Please try again.\n\n{shown}")


def file_letters(run: Run, place: Place, records: RunRecords) -> list[Letter]:
    """Blocking. The files are copied into the outbox, so they outlast the run."""
    place, result = place.model_copy(update={"reply_to": None}), []
    written = [(node_id, file.path, file.size) for node_id, node in run.nodes.items() for file in node.files]
    names: set[str] = set()
    for node_id, path, size in written:
        name = unique_name(re.sub(r'[\x00-\x1f\x7f"\\]', "_", PurePosixPath(path).name) or "file", names)
        names.add(name)
        if not size:
            result += letters(place, f"I wrote {path}, which is empty.")
        elif size > _UPLOAD_BYTES:
            result += letters(place, f"I wrote {path}, which is larger than the 50 MB that Telegram takes from a bot.")
        else:
            content = records.output_files(run.run_id, node_id, [path])[path]
            result.append(Letter(kind="document", place=place, file_name=name, content=content))
    return result
