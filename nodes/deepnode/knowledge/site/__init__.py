"""A website as a source of a knowledge node: its stored pages, and reading them again."""
