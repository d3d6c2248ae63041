"""Database format 6: a model request may extend an earlier one, and usage is stored apart from a node's result."""

from alembic import op
from sqlalchemy import Column, insert, text

from deepnode.storage.columns import AnyJson, AnyText
from deepnode.storage.encoding import unpack

revision = "6"
down_revision = "5"

_RESULT = text("SELECT result FROM node_results WHERE run_id = :run_id AND node_id = :node_id")


def upgrade() -> None:
    op.add_column("run_requests", Column("extends", AnyJson))
    node_usage = op.create_table(
        "node_usage",
        Column("run_id", AnyText, primary_key=True),
        Column("node_id", AnyText, primary_key=True),
        Column("usage", AnyJson, nullable=False),
    )
    connection = op.get_bind()
    for key in map(dict, connection.execute(text("SELECT run_id, node_id FROM node_results")).mappings().all()):
        if usage := unpack(connection.execute(_RESULT, key).scalar_one()).get("_token_usage"):
            connection.execute(insert(node_usage), {**key, "usage": usage})
