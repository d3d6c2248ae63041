"""A list item's number as it is shown."""

_ROMAN = {
    1000: "m",
    900: "cm",
    500: "d",
    400: "cd",
    100: "c",
    90: "xc",
    50: "l",
    40: "xl",
    10: "x",
    9: "ix",
    5: "v",
    4: "iv",
    1: "i",
}
_LARGEST_SPELT = 3999


def roman(number: int) -> str:
    text = ""
    for value, letters in _ROMAN.items():
        times, number = divmod(number, value)
        text += letters * times
    return text


def _letters(number: int) -> str:
    """After z come aa and ab."""
    before, last = divmod(number - 1, 26)
    return (_letters(before) if before else "") + chr(ord("a") + last)


def list_number(number: int, first: str) -> str:
    """`first` is how the list would write 1: "1", "a", "A", "i" or "I"."""
    if first not in ("a", "A", "i", "I") or not 0 < number <= _LARGEST_SPELT:
        return str(number)
    text = roman(number) if first.lower() == "i" else _letters(number)
    return text.upper() if first.isupper() else text
