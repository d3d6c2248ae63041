"""Reads when a reminder is due. dateparser guesses where words leave a choice, so those are refused first."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from deepnode import InputError

_LONGEST = 100
_HOURS_OR_MINUTES = r"(?:[\d.]+|[a-z]+ ) ?(?:h|hours?|hrs?|m|mins?|minutes?|s|secs?|seconds?)"
_DAYS_OR_MORE = r"(?:[\d.]+|[a-z]+ ) ?(?:d|days?|w|weeks?|months?|years?)"
# A unit ends its word. Otherwise its last letters could begin the next amount, and matching would take hours.
_AMOUNT = rf"(?:{_HOURS_OR_MINUTES}|{_DAYS_OR_MORE})(?![a-z])"
_DELAY = re.compile(rf"(?:in )?(?:{_AMOUNT}(?:,? and |,? )?)+(?:from now|later)?")
_HAS_DAYS = re.compile(rf"{_DAYS_OR_MORE}(?![a-z])")
_TIME_OF_DAY = re.compile(r"\d:\d\d|(?:\d|[a-z] )\s?[ap]\.?m\b|\bnoon|midnight")
_LATE_IN_THE_DAY = re.compile("afternoon|evening|night")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)[./-](\d\d?)(?![\d:])")
_DAY_OF_MONTH = re.compile(r"\b(\d\d?)(?:st|nd|rd|th)\b|\b(?:on|the) (\d\d?)(?![\d:./-])")
_WEEKDAY = re.compile(r"\b(next )?(mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|rs|rsday|urday)?\b")
_ASK = "Ask the user, unless they have said it."


def moment_meant(words: str, now: datetime) -> datetime:
    """Blocking. A time on the user's clock comes back without a zone. `now` is in theirs."""
    try:
        return _moment(" ".join(words.lower().split()), now)
    except InputError as error:
        raise InputError(f"{error} It is now {now:%a %Y-%m-%d %H:%M} ({now.tzinfo}).") from None


def _moment(words: str, now: datetime) -> datetime:
    if len(words) > _LONGEST:
        raise _unreadable()
    delay = re.sub(r"^\+ ?", "in ", words).replace("half an hour", "30 minutes")
    if _DELAY.fullmatch(delay):
        # Days keep the time on the clock. Hours are counted in UTC, so that a change of the clocks adds none.
        start = now if _HAS_DAYS.search(delay) else now.astimezone(UTC)
        return _parsed(delay, start).replace(tzinfo=start.tzinfo, fold=0)
    if not _TIME_OF_DAY.search(words):
        raise InputError(f"`at` needs a clear time of day, such as 09:00 or 21:00. {_ASK}")
    try:
        return datetime.fromisoformat(words.upper())
    except ValueError:
        return _in_words(words, now)


def _in_words(words: str, now: datetime) -> datetime:
    if (numbers := _DAY_AND_MONTH.search(words)) and numbers[1] != numbers[2] and max(map(int, numbers.groups())) <= 12:
        raise InputError(f"in {numbers[0]}, either number can be the month. {_ASK} Write it like 2030-05-17.")
    if "midnight" in words and words.removeprefix("at ") != "midnight":
        raise InputError(f"midnight can begin or end that day. {_ASK} Write it like 2030-05-17 00:00.")
    moment = _parsed(words, now)
    if (day := _DAY_OF_MONTH.search(words)) and int(day[1] or day[2]) != moment.day:
        # On its own, "the 5th" is read as May.
        raise InputError("give the month too, as in 2030-05-17 09:00.")
    if 0 < moment.hour < 12 and _LATE_IN_THE_DAY.search(words):
        raise InputError("write the time of day on the 24-hour clock, such as 20:00.")
    if weekday := _WEEKDAY.search(words):
        if weekday[2] != f"{moment:%a}".lower():
            raise InputError(f"{moment:%Y-%m-%d} is a {moment:%A}. Ask the user which day they mean.")
        if other := _other_reading(moment, now, says_next=bool(weekday[1])):
            first, second = sorted([moment, other])
            is_dated = _parsed(words, now + timedelta(weeks=1)) == moment
            if not is_dated:
                raise InputError(f"that can be {first:%a %Y-%m-%d} or {second:%a %Y-%m-%d}. {_ASK} Give the date.")
    return moment


def _other_reading(moment: datetime, now: datetime, *, says_next: bool) -> datetime | None:
    """Today's weekday may mean today, and "next Friday" the one after this week's."""
    week = timedelta(weeks=1)
    if (moment - week).date() == now.date() and moment - week > now.replace(tzinfo=None) and not says_next:
        return moment - week
    return moment + week if says_next and moment.isocalendar()[:2] == now.isocalendar()[:2] else None


def _parsed(words: str, now: datetime) -> datetime:
    # It takes half a second to load.
    from dateparser.date import DateDataParser  # type: ignore[import-untyped]
    from dateparser.timezone_parser import pop_tz_offset_from_string  # type: ignore[import-untyped]

    if pop_tz_offset_from_string(words)[1]:
        # IST is India's, Israel's and Ireland's.
        raise InputError("leave the time zone out of `at`, and give it as `timezone`, such as Europe/Berlin.")
    settings: Any = {
        "RELATIVE_BASE": now.replace(tzinfo=None),
        "PREFER_DATES_FROM": "future",
        "RETURN_TIME_AS_PERIOD": True,
        "TIMEZONE": "UTC",
        "RETURN_AS_TIMEZONE_AWARE": False,
    }
    try:
        found = DateDataParser(languages=["en"], settings=settings).get_date_data(words)
    except (OverflowError, ValueError):
        raise _unreadable() from None
    if found.date_obj is None or (_TIME_OF_DAY.search(words) and found.period != "time"):
        raise _unreadable()
    moment: datetime = found.date_obj
    return moment


def _unreadable() -> InputError:
    return InputError('write `at` in English, like "tomorrow 09:00", "2030-05-17 09:00" or "in 20 minutes".')
