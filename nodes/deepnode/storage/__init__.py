"""Everything that is kept: checkpoints, files, locks, tables and credentials."""
