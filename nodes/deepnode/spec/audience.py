"""Who reads. What a person is told and may do depends on this, and never on the way in."""

from dataclasses import dataclass
from typing import Literal

Audience = Literal["owner", "member", "guest"]
"""The owner runs the workflow, a member was let in by the owner, and a guest is anyone else."""


@dataclass(frozen=True)
class Reader:
    """Who reads one conversation."""

    audience: Audience
    is_one_person: bool = True
    """It is not for a group, or for a program that names none of its users."""
