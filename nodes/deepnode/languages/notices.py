"""A notice travels as a code and its values. It becomes words only once its reader is known."""

from collections.abc import Iterator
from functools import reduce
from string import Formatter

from deepnode.languages.catalogues import ENGLISH, Language, catalogue_of


class Notice:
    """What deepnode itself says. An error can take one in place of its text, and `str` gives it in English."""

    def __init__(self, code: str, /, **values: "str | int | Notice") -> None:
        """A value named `count` chooses the plural form."""
        self.code = code
        self.values = values

    def say(self, language: Language) -> str:
        return "".join(text for text, _ in self.pieces(language))

    def pieces(self, language: Language) -> Iterator[tuple[str, str]]:
        """Each piece of its text, with the name of the value that it is. The words in between have no name."""
        catalogue = catalogue_of(language)
        template = catalogue.notices[self.code]
        if isinstance(template, list):
            template = template[catalogue.plural_form(int(str(self.values["count"])))]
        for words, name, _, _ in Formatter().parse(template):
            if words:
                yield words, ""
            if name:
                yield _in_words(self.values[name], language), name

    def __str__(self) -> str:
        return self.say(ENGLISH)

    def __repr__(self) -> str:
        return f"Notice({self.code!r})"


def _in_words(value: str | int | Notice, language: Language) -> str:
    if isinstance(value, Notice):
        return value.say(language)
    if isinstance(value, int):
        return f"{value:,}".replace(",", catalogue_of(language).thousands_separator)
    return value


def joined(first: Notice, *others: str | Notice) -> Notice:
    """Sentences in a row. Japanese and Chinese put no space between them."""
    return reduce(lambda whole, other: Notice("two_sentences", first=whole, second=other), others, first)
