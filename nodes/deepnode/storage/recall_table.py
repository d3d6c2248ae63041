"""The table of `recall.py`."""

from sqlalchemy import Column, Float, Table

from deepnode.storage.columns import AnyJson, AnyText
from deepnode.storage.tables import metadata

recalled_turns = Table(
    "recalled_turns",
    metadata,
    Column("thread_id", AnyText, primary_key=True),
    Column("id", AnyText, primary_key=True),
    Column("at", Float, nullable=False),
    Column("day", AnyText, nullable=False),
    Column("asked", AnyText, nullable=False),
    Column("answer", AnyText, nullable=False),
    Column("exposure", AnyJson, nullable=False),
)
