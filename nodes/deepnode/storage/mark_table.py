"""The table of `marks.py`."""

from sqlalchemy import Column, Float, Integer, Table

from deepnode.storage.columns import AnyText
from deepnode.storage.tables import metadata

marks = Table(
    "marks",
    metadata,
    Column("key", AnyText, primary_key=True),
    Column("count", Integer, nullable=False),
    Column("expires_at", Float, index=True),
)
