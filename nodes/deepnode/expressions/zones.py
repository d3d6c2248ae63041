"""Time zones by their names."""

from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from deepnode.plumbing.text import clip
from deepnode.spec.errors import InputError, suggest


@cache
def _zones() -> dict[str, str]:
    return {zone.casefold(): zone for zone in available_timezones()}


def zone_named(name: str) -> ZoneInfo:
    zones = _zones()
    if zone := zones.get(name.strip().casefold().replace(" ", "_")):
        return ZoneInfo(zone)
    by_city = [zone for zone in zones.values() if zone.casefold().endswith(f"/{name.strip().casefold()}")]
    hint = suggest(by_city[0] if by_city else name, zones.values())
    if not hint.startswith("Did") or any(map(str.isdigit, name)):  # For UTC+2, the nearest names are hours off.
        hint = "Write it like Europe/Berlin."
    raise InputError(f"there is no time zone {clip(name, 100)!r}. {hint}")
