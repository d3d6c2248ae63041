"""Reader processes: where work on a stranger's bytes or pattern is done, so that it can be capped and killed."""
