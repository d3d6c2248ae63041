"""Names for arguments that every provider takes."""

import re
from collections.abc import Iterable


def argument_aliases(names: Iterable[str]) -> dict[str, str]:
    """From a name that Anthropic refuses, such as `$filter` or `ids[]`, to one that it takes."""
    taken, aliases = set(names), {}
    for name in sorted(taken):
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
            alias = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")[:60] or "value"
            while alias in taken:
                alias += "_"
            taken.add(alias)
            aliases[name] = alias
    return aliases
