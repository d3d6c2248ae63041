"""Finds the skills in the configured folders, and shows them read-only under /skills."""

import errno
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from deepnode.agent.files.paths import SKILLS
from deepnode.spec.content import Content
from deepnode.spec.errors import setting_error
from deepnode.spec.text import clip, decode_text
from deepnode.storage.disk import DiskFiles
from deepnode.storage.files import Entry

MANIFEST = "SKILL.md"


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path

    @property
    def path(self) -> str:
        return f"{SKILLS}/{self.name}/{MANIFEST}"


def load_skills(folders: Sequence[str], base_dir: Path, node_id: str) -> dict[str, Skill]:
    """Each folder is a skill, or holds skills."""
    skills: dict[str, Skill] = {}
    for given in folders:
        try:
            folder = (base_dir / Path(given).expanduser()).resolve()
            manifests = [folder / MANIFEST] if (folder / MANIFEST).is_file() else sorted(folder.glob(f"*/{MANIFEST}"))
            if not manifests:
                raise ValueError(f"there is no {MANIFEST} in {folder}, or in a folder of it. Check the path")
            for skill in map(_read_skill, manifests):
                if skills.setdefault(skill.name, skill) != skill:
                    raise ValueError(f"two skills are in folders named '{skill.name}'. Rename one")
        except (OSError, ValueError, RuntimeError) as error:
            raise setting_error("skills", f"{error}.", node_id) from None
    return skills


def _read_skill(manifest: Path) -> Skill:
    head = re.match(r"\s*---\s*\n(.*?)\n---", decode_text(manifest.read_bytes()) or "", re.DOTALL)
    try:
        description = yaml.safe_load(head[1])["description"] if head else None
    except (yaml.YAMLError, KeyError, TypeError):
        # A description with a colon in it is not YAML, but people write it.
        line = re.search(r"^description:(.+)", head[1], re.MULTILINE) if head else None
        description = line and line[1]
    if not isinstance(description, str) or not description.strip():
        raise ValueError(f"{manifest} has no description. Start it with three lines: ---, description: ..., and ---")
    return Skill(manifest.parent.name, clip(" ".join(description.split()), 1024), manifest.parent)


class SkillFiles:
    """A FileArea."""

    name = SKILLS

    def __init__(self, skills: Mapping[str, Skill], hidden: Path) -> None:
        self._roots = {f"{SKILLS}/{name}": DiskFiles(skill.folder, hidden) for name, skill in skills.items()}

    def _split(self, path: str) -> tuple[str, str]:
        mount = "/".join(path.split("/")[:3])
        return mount, path.removeprefix(mount) or "/"

    def find(self, path: str) -> Content | None:
        mount, inner = self._split(path)
        return self._roots[mount].find(inner) if mount in self._roots else None

    def write(self, path: str, content: bytes | Content) -> None:
        raise PermissionError(errno.EACCES, "skills are read-only")

    def delete(self, path: str) -> bool:
        raise PermissionError(errno.EACCES, "skills are read-only")

    def walk(self, path: str) -> Iterator[Entry]:
        mount, inner = self._split(path)
        for each in self._roots if path in ("/", SKILLS) else self._roots.keys() & {mount}:
            entries = self._roots[each].walk(inner if each == mount else "/")
            yield from (entry._replace(path=each + entry.path) for entry in entries)

    def list(self, folder: str) -> Iterator[Entry]:
        mount, inner = self._split(folder)
        if folder in ("/", SKILLS):
            yield from (Entry(path, 0, is_folder=True) for path in ([SKILLS] if folder == "/" else self._roots))
        elif mount in self._roots:
            yield from (entry._replace(path=mount + entry.path) for entry in self._roots[mount].list(inner))
