"""The shell: its sandbox, its Python packages, and the files that it works on."""
