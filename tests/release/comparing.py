"""What counts as breaking the release. Additions do not."""


def _split(member):
    has_members = member and isinstance(member[-1], dict)
    return (set(member[:-1]), member[-1]) if has_members else (set(member), {})


def breaks(released, current, path=""):
    """Between two dicts of members, as `surface.py` prints them."""
    for name in released.keys() - current.keys():
        yield f"{path}{name} is gone"
    for name, member in current.items():
        facts, members = _split(member)
        old_facts, old_members = _split(released.get(name, []))
        if "required" in facts - old_facts:
            yield f"{path}{name} is newly required"
        for fact in old_facts - facts - {"required"}:
            yield f"{path}{name} has lost: {fact}"
        if name in released:
            yield from breaks(old_members, members, f"{path}{name} > ")


def without_additions(current, released):
    """JSON data, less the keys that the released data lacks."""
    if isinstance(current, dict) and isinstance(released, dict):
        return {key: without_additions(value, released[key]) for key, value in current.items() if key in released}
    if isinstance(current, list) and isinstance(released, list) and len(current) == len(released):
        return list(map(without_additions, current, released))
    return current
