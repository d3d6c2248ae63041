"""The wired tools' names, schemas and arguments."""
