"""Alembic's entry point. The connection comes from `database.py`, inside the transaction of the whole upgrade."""

from alembic import context
from alembic.operations import Operations

from deepnode.storage.migrations.repair import repair_interrupted_upgrade

connection = context.config.attributes["connection"]
# That transaction was begun on the driver. Unless SQLAlchemy knows of one too, Alembic commits after a revision.
if not connection.in_transaction():
    connection.begin()
context.configure(connection=connection, render_as_batch=True)
with Operations.context(context.get_context()):
    repair_interrupted_upgrade()
context.run_migrations()
