"""The tables of a workflow's test cases. A change here needs a migration."""

from sqlalchemy import Boolean, Column, Integer, Table

from deepnode.storage.columns import AnyJson, AnyText
from deepnode.storage.tables import metadata

case_files = Table(
    "case_files",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("judge", AnyText, nullable=False),
)

# `user_id` is whose conversation it was made from, and `digest` changes with whatever could change its result.
cases = Table(
    "cases",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("id", AnyText, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("user_id", AnyText),
    Column("digest", AnyText, nullable=False),
    Column("content", AnyJson, nullable=False),
)

# A case's latest result with each version that was the draft, or live, when it was last run.
case_results = Table(
    "case_results",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("case_id", AnyText, primary_key=True),
    Column("version", AnyText, primary_key=True),
    Column("was_live", Boolean, nullable=False),
    Column("case_digest", AnyText, nullable=False),
    Column("result", AnyJson, nullable=False),
)

# The latest time that a workflow's cases were run. It holds only counts.
suite_runs = Table(
    "suite_runs",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("id", AnyText, nullable=False),
    Column("is_asked_to_stop", Boolean, nullable=False),
    Column("progress", AnyJson, nullable=False),
)
