"""A number as its Excel format shows it. Dates and times are given in ISO form, which has only one reading."""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from math import isfinite

_TOKEN = re.compile(r'"[^"]*"?|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|([ymdhs])\1*|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+\.?\d*)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_TIME_PART = re.compile(r"([ymdhs])\1*|\[([hms])\2*\]", re.IGNORECASE)
_FRACTION = re.compile(r"(?:([0#?,]+) +)?[0#?]+ */ *([1-9]\d*|[0#?]+)")
_PLACES = ("0", "#", "?")
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)
_DAY = 86_400
_LAST_DAY = 2_957_003


def general(value: float) -> str:
    return f"{value + 0.0:.15g}"


def _literal(token: str) -> str:
    match token[0]:
        case '"':
            return token.strip('"')
        case "\\":
            return token[1:]
        case "_" | "*":  # Padding.
            return " "
        case "[":  # Of a colour, a condition and a currency, only the last is text.
            return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return token


def _filled(tokens: list[str], digits: str) -> str:
    """Puts digits into their places from the right. The first place takes all that are left."""
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    texts = ["" if token == "," else _literal(token) for token in tokens]
    for at in reversed(places):
        taken = digits if at == places[0] else digits[-1:]
        texts[at], digits = taken or ("0" if tokens[at] == "0" else ""), digits.removesuffix(taken)
    return "".join(texts) + digits


class _Section:
    """One of a format's parts between semicolons."""

    def __init__(self, tokens: list[str]) -> None:
        self.condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        self.tokens = tokens
        self.times = [token.lower() for token in tokens if _TIME_PART.fullmatch(token)]
        self.is_for_text = "@" in tokens
        self.words = "".join(_literal(each) for each in tokens if each not in (*_PLACES, ",", ".")).replace(" ", "")
        self._is_general = any(token.lower() in ("general", "@") for token in tokens)
        # With a character for each token, so that a place in it is a place among them.
        outline = "".join(" " if each in ("\\ ", '" "') else each if len(each) == 1 else "x" for each in tokens)
        self._fraction = _FRACTION.search(outline)
        self._exponent = next((at for at, token in enumerate(tokens) if token.lower() in ("e+", "e-")), len(tokens))
        self._point = next((at for at in range(self._exponent) if tokens[at] == "."), self._exponent)
        self._has_places = any(token in _PLACES for token in tokens)
        self._decimals = sum(token in _PLACES for token in tokens[self._point : self._exponent])
        self._is_grouped = re.search(r"[0#?],+[0#?]", outline[: self._point]) is not None
        thousands = sum(map(len, re.findall(r"(?<=[0#?.]),++(?![0#?])", outline)))
        self._scale = 2 * tokens.count("%") - 3 * thousands

    def takes(self, value: float) -> bool:
        return self.condition is None or bool(_COMPARISONS[self.condition[1]](value, float(self.condition[2])))

    def around(self, text: str) -> str:
        return "".join(text if token.lower() in ("general", "@") else _literal(token) for token in self.tokens)

    def number(self, size: float) -> str:
        if self._is_general or not self._has_places:
            return self.around(general(size))
        if self._fraction:
            return self._as_fraction(size, self._fraction)
        value, power = Decimal(general(size)).scaleb(self._scale), ""
        if self._exponent < len(self.tokens):
            value, power = self._with_power(value)
        whole, _, decimals = f"{self._rounded(value):f}".partition(".")
        return self._whole(whole.lstrip("0")) + self._after_the_point(decimals) + power

    def _rounded(self, value: Decimal) -> Decimal:
        return value.quantize(Decimal(1).scaleb(-self._decimals), context=_EXACT)

    def _whole(self, digits: str) -> str:
        tokens = self.tokens[: self._point]
        if self._is_grouped:
            places = [at for at, token in enumerate(tokens) if token in _PLACES]
            digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits.zfill(tokens.count("0")))
            return f"{_filled(tokens[: places[0]], '')}{digits}{_filled(tokens[places[-1] + 1 :], '')}"
        return _filled(tokens, digits)

    def _after_the_point(self, decimals: str) -> str:
        digits, text = iter(decimals.rstrip("0")), ""
        for token in self.tokens[self._point : self._exponent]:
            if token in _PLACES:
                text += next(digits, "0" if token == "0" else "")
            elif token != ",":
                text += _literal(token)
        return text

    def _with_power(self, value: Decimal) -> tuple[Decimal, str]:
        step = max(sum(token in _PLACES for token in self.tokens[: self._point]), 1)
        power = value.adjusted() // step * step if value else 0
        if self._rounded(value.scaleb(-power)) >= 10**step:
            power += step
        marker = self.tokens[self._exponent]
        sign = "-" if power < 0 else marker[1].strip("-")
        return value.scaleb(-power), marker[0] + sign + _filled(self.tokens[self._exponent + 1 :], str(abs(power)))

    def _as_fraction(self, size: float, found: re.Match[str]) -> str:
        if found[2][0] in _PLACES:
            above, below = Fraction(size).limit_denominator(10 ** len(found[2]) - 1).as_integer_ratio()
        else:
            above, below = int(size * int(found[2]) + 0.5), int(found[2])
        whole, above = divmod(above, below) if found[1] else (0, above)
        text = f"{whole or ''} {f'{above}/{below}' if above else ''}".strip() or "0"
        before, after = self.tokens[: found.start()], self.tokens[found.end() :]
        return "".join([*map(_literal, before), text, *map(_literal, after)])

    def moment(self, days: float, is_from_1904: bool) -> str:
        units = {each.strip("[")[0] for each in self.times if each not in ("ddd", "dddd")}
        is_duration = any(each.startswith("[") for each in self.times)
        has_time, decimals = is_duration or bool(units & {"h", "s"}), self.tokens.count("0")
        seconds, part = divmod(round(days * _DAY * 10**decimals), 10**decimals)
        hours = seconds // 3600 if is_duration else seconds // 3600 % 24
        clock = f"{hours:02}:{seconds // 60 % 60:02}" + (f":{seconds % 60:02}" if "s" in units else "")
        clock += f".{part:0{decimals}}" if decimals else ""
        day = _date(seconds // _DAY, is_from_1904)
        parts = [f"{day:%A}"] if {"ddd", "dddd"} & set(self.times) else []
        if "d" in units:
            parts.append(day.isoformat())
        elif "y" in units:
            parts.append(f"{day:%Y-%m}" if "m" in units else f"{day:%Y}")
        elif "m" in units and not has_time:
            parts.append(f"{day:%B}")
        first, last = (_literal(token) if token[0] == '"' else "" for token in (self.tokens[0], self.tokens[-1]))
        return first + " ".join([*parts, clock] if has_time else parts) + (last if last.startswith(" ") else "")


def _date(days: int, is_from_1904: bool) -> datetime.date:
    if is_from_1904:
        return datetime.date(1904, 1, 1) + datetime.timedelta(days)
    # Excel counts a 29 February 1900, which never was.
    return datetime.date(1899, 12, 30) + datetime.timedelta(days + (days < 60))


@lru_cache(1024)
def _sections(code: str) -> list[_Section]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.finditer(code or "General"):
        if token[0] == ";":
            parts.append([])
        else:
            parts[-1].append(token[0])
    return [_Section(tokens) for tokens in parts]


def _chosen(sections: list[_Section], value: float) -> _Section:
    if any(each.condition for each in sections):
        first, *others = sections
        if len(others) > 1 and not others[0].condition and not first.takes(value):
            return others[value >= 0]
        return next((each for each in sections if each.takes(value)), _sections("General")[0])
    place = 1 if value < 0 else 2 if value == 0 else 0
    return sections[place if place < len(sections) else 0]


def shown_number(value: float, code: str, *, is_from_1904: bool = False) -> str:
    if code == "General" or not isfinite(value):
        return general(value)
    sections = [each for each in _sections(code)[:3] if not each.is_for_text] or _sections("General")
    section = _chosen(sections, value)
    if section.times:
        if abs(value) > _LAST_DAY or (value < 0 and any(each[0] in "yd" for each in section.times)):
            return general(value)
        return "-" * (value < 0) + section.moment(abs(value), is_from_1904)
    text = " ".join(section.number(abs(value)).split())
    # A section for negative numbers writes its own sign, unless it only gives them a colour, which text cannot show.
    is_second = section in sections[1:2] and (len(sections) > 2 or sections[0].condition is None)
    is_for_negatives = not section.takes(-value) if section.condition else is_second
    has_sign = is_for_negatives and section.words not in ("", sections[0].words)
    return f"-{text}" if value < 0 and not has_sign and re.search("[1-9]", text) else text


def shown_text(text: str, code: str) -> str:
    sections = _sections(code)
    return sections[-1].around(text).strip() if sections[-1].is_for_text or len(sections) > 3 else text


def stored_number(value: float, code: str, *, is_from_1904: bool = False) -> str:
    """With every digit, and no unit. A date stays a date."""
    times = _sections(code)[0].times
    if not times:
        return general(value)
    whole = "yyyy-mm-dd hh:mm:ss" if any(each[0] in "yd" or each.startswith("mmm") for each in times) else "[h]:mm:ss"
    return shown_number(value, whole, is_from_1904=is_from_1904).removesuffix(" 00:00:00")
