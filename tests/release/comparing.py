"""Compares with what a release answered, so that added fields pass."""


def without_additions(current, released):
    """JSON data, less the keys that the released data lacks."""
    if isinstance(current, dict) and isinstance(released, dict):
        return {key: without_additions(value, released[key]) for key, value in current.items() if key in released}
    if isinstance(current, list) and isinstance(released, list) and len(current) == len(released):
        return list(map(without_additions, current, released))
    return current
