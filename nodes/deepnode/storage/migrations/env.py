"""Alembic's entry point. The connection comes from `database.py`."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
