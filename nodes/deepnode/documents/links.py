"""The links and images in Markdown that point at an agent's files."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

# Code comes first, so that a link inside it is passed over. Unlike in Markdown, a path may have spaces.
_CODE_OR_LINK = re.compile(
    r"""^[ ]{0,3}```.*?(?:^[ ]{0,3}```|\Z) | `[^`\n]{1,2000}`
    | (?P<image>!?) \[ (?P<label>(?:[^\[\]\n]|\[[^\[\]\n]{0,100}\](?!\()){0,500}) \] \( [ ]{0,5}
      (?: <(?P<bracketed>[^<>\n]{1,1000})> | (?P<plain>(?:[^()"\n]|\([^()\n]{0,100}\)){1,1000}) )
      (?: [ ]{0,5} "[^"\n]{0,500}" )? [ ]{0,5} \)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_ELSEWHERE = re.compile(r"(?!sandbox:|file:)[a-z][a-z0-9+.-]*:|//|#", re.IGNORECASE)
# A place in the file, as in `.pdf#page=2`, or a title in single quotes.
_AFTER_THE_PATH = re.compile(r"(\.\w{1,8})#[^./#]*$| '[^']*'$")
# Models also write the shell's paths, and those of other products' sandboxes.
_NOT_OF_THE_PATH = re.compile(r"^(sandbox:|file://)?(/workspace(?=/)|/mnt/data(?=/)|\.(?=/))?/*")


@dataclass(frozen=True)
class FileLink:
    label: str
    path: str
    is_image: bool

    def pointing_at(self, url: str) -> str:
        return f"{'!' if self.is_image else ''}[{self.label}]({url})"


def _link_in(found: re.Match[str]) -> FileLink | None:
    target = _AFTER_THE_PATH.sub(r"\1", (found["bracketed"] or found["plain"] or "").strip()).strip()
    if not target or _ELSEWHERE.match(target):
        return None
    return FileLink(found["label"], _NOT_OF_THE_PATH.sub("/", unquote(target), count=1), bool(found["image"]))


def _links(markdown: str) -> Iterator[FileLink]:
    return filter(None, map(_link_in, _CODE_OR_LINK.finditer(markdown) if "](" in markdown else ()))


def linked_paths(markdown: str) -> set[str]:
    return {link.path for link in _links(markdown)}


def with_links_replaced(markdown: str, replacement: Callable[[FileLink], str | None]) -> str:
    """A link for which `replacement` returns None stays as it is."""

    def replaced(found: re.Match[str]) -> str:
        link = _link_in(found)
        return (link and replacement(link)) or found[0]

    return _CODE_OR_LINK.sub(replaced, markdown) if "](" in markdown else markdown
