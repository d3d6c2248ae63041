"""The backend for many processes: everything in one PostgreSQL database."""
