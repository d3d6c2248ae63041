"""Who reads. What a person is told and may do depends on this, and never on the way in."""

from typing import Literal

Audience = Literal["owner", "member", "guest"]
"""The owner runs the workflow, a member was let in by the owner, and a guest is anyone else."""
