"""Finds the skills in the configured folders."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from deepnode.agent.files.paths import SKILLS
from deepnode.documents.encoding import decode_text
from deepnode.plumbing.text import clip
from deepnode.spec.errors import setting_error

MANIFEST = "SKILL.md"
_NO_SKILLS = (".git", ".venv", "node_modules")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    folder: Path

    @property
    def path(self) -> str:
        return f"{SKILLS}/{self.name}/{MANIFEST}"


def load_skills(folders: Sequence[str], base_dir: Path, node_id: str) -> dict[str, Skill]:
    """Each folder is a skill, or holds skills at any depth."""
    skills: dict[str, Skill] = {}
    for given in folders:
        try:
            folder = (base_dir / Path(given).expanduser()).resolve()
            manifests = sorted(_manifests(folder))
            if not manifests:
                raise ValueError(f"there is no {MANIFEST} in {folder}, or in a folder of it. Check the path")
            for skill in map(_read_skill, manifests):
                if skills.setdefault(skill.name, skill) != skill:
                    raise ValueError(f"two skills are in folders named '{skill.name}'. Rename one")
        except (OSError, ValueError, RuntimeError) as error:
            raise setting_error("skills", f"{error}.", node_id) from None
    return skills


def _manifests(root: Path) -> Iterator[Path]:
    seen = set()
    for folder, inner, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if MANIFEST in names and real not in seen:
            yield Path(folder, MANIFEST)
        # What is inside a skill belongs to it, and a link may lead in a circle.
        inner[:] = [] if MANIFEST in names or real in seen else [name for name in inner if name not in _NO_SKILLS]
        seen.add(real)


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
