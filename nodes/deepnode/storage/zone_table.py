"""The table of `user_zones.py`."""

from sqlalchemy import Column, Table

from deepnode.storage.columns import AnyText
from deepnode.storage.tables import metadata

user_zones = Table(
    "user_zones",
    metadata,
    Column("workflow_id", AnyText, primary_key=True),
    Column("user_id", AnyText, primary_key=True),
    Column("timezone", AnyText, nullable=False),
    # The last that their browser or program gave.
    Column("reported", AnyText, nullable=False),
)
