"""`read_file` and `ls`: a page of a file's text, or the file as an image; and a folder's files with their sizes."""

from dataclasses import dataclass, field

from deepnode.agent.files.paths import RESULTS
from deepnode.agent.files.workspace import Workspace, Writer
from deepnode.documents.encoding import guess_note
from deepnode.documents.images import for_a_model, image_type
from deepnode.documents.kinds import is_email, is_markup, is_pdf, is_workbook
from deepnode.documents.lines import Lines
from deepnode.documents.markers import SCANNED_PAGE
from deepnode.documents.reading import lines_of, page_picture
from deepnode.documents.texts import Text
from deepnode.plumbing.content import Content
from deepnode.plumbing.text import counted

# About 4,000 tokens: most documents fit, and a look at a large table does not fill the context.
_USUAL_CHARACTERS = 16_000
_SCANS_AT_ONCE = 4
_MOST_LISTED = 500
_AS_SEEN = {
    "page": "This is the page's text. For its HTML, read again with raw set to true.",
    "e-mail": "This is the e-mail's text. For all its headers, read again with raw set to true.",
    "workbook": "Cells are as Excel shows them. For formulas and unrounded numbers, read again with raw set to true.",
}


@dataclass(frozen=True)
class Page:
    text: str
    images: list[str] = field(default_factory=list)
    """The paths of those that go to the model with it."""


@dataclass(frozen=True)
class Wanted:
    offset: int
    limit: int | None
    most_characters: int
    is_raw: bool
    encoding: str


def text_at(path: str, content: Content, *, is_raw: bool = False, encoding: str = "") -> Text:
    """Blocking. A saved tool result is UTF-8, even if a terminal's colours make it look like a binary file."""
    declared = encoding or ("utf-8" if path.startswith(f"{RESULTS}/") and path.endswith(".txt") else "")
    return lines_of(
        content, "" if is_raw and is_markup(path) else path, declared, with_formulas=is_raw and is_workbook(path)
    )


def read_page(workspace: Workspace, path: str, wanted: Wanted, reader: Writer) -> Page:
    """Blocking. Raises an OSError or an UnreadableError."""
    content = workspace.readable(path, reader)
    if image_type(content.start()):
        for_a_model(content)
        return Page(f"{path} is an image.", [path])
    # The agent that has just written a page wants to see its markup.
    is_raw = wanted.is_raw or (is_markup(path) and workspace.has_written(path))
    whole, first = text_at(path, content, is_raw=is_raw, encoding=wanted.encoding), max(wanted.offset, 0)
    kind = "workbook" if is_workbook(path) else "e-mail" if is_email(path) else "page" if is_markup(path) else ""
    notes = [_AS_SEEN[kind]] if kind and not is_raw else []
    notes += [guess_note(whole.guess, can_name_another=True)] if whole.guess else []
    if not whole.count:
        return Page(f"[{' '.join(notes) or 'The file is empty.'}]")
    if first >= whole.count:
        return Page(f"[The file has only {counted(whole.count, 'line')}, so there is nothing at this offset.]")
    limit = max(wanted.limit or 0, 0)
    characters = wanted.most_characters if limit else min(wanted.most_characters, _USUAL_CHARACTERS)
    lines = whole.from_line(first, characters)
    count = min(lines.end_within(0, characters), limit or lines.count)
    images: list[str] = []
    if is_pdf(content.start()):
        count, images = _scans(workspace, content, lines, count)
    end = first + count
    if first or end < whole.count:
        notes.append(f"Lines {first + 1} to {end} of {whole.count}.")
    if end < whole.count:
        notes.append(f"For more, read again with the offset {end}.")
    text = lines.between(0, count).removesuffix("\n")
    return Page(f"{text}\n\n[{' '.join(notes)}]" if notes else text, images)


def _scans(workspace: Workspace, content: Content, lines: Lines, end: int) -> tuple[int, list[str]]:
    """Keeps pictures of the first few scanned pages. Returns the line before any other, and their paths."""
    scans = list(SCANNED_PAGE.finditer(lines.text, 0, lines.start_of(min(end + 1, lines.count))))
    pictures = {f"{RESULTS}/scan-{content.digest[:8]}-{each[1]}.jpg": int(each[1]) for each in scans[:_SCANS_AT_ONCE]}
    for path, number in pictures.items():
        workspace.keep(path, page_picture(content, number))
    return lines.at(scans[_SCANS_AT_ONCE].start()) if len(scans) > _SCANS_AT_ONCE else end, list(pictures)


def listing(workspace: Workspace, folder: str) -> str:
    entries = sorted(workspace.list(folder))
    lines = [f"{each.path}/" if each.is_folder else f"{each.path} ({counted(each.size, 'byte')})" for each in entries]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"[And {len(lines) - _MOST_LISTED:,} more. Use glob to find one by its name.]"]
    return "\n".join(lines) or "No files found"
