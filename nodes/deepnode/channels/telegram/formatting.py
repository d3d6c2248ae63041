"""Markdown as Telegram's formatting, with none of its words lost.

The converter drops what Telegram cannot show. So the characters that would start such a thing are
hidden from it, and arrive as they were typed. If a word is missing all the same, the Markdown itself is sent.
"""

import re
from collections.abc import Iterator

from telegramify_markdown import RenderConfig, convert

from deepnode.channels.telegram.text import Entity, Text

_STYLE = RenderConfig.isolated()
_STYLE.cite_expandable = False
_STYLE.markdown_symbol.unordered_list_item = "•"
_STYLE.markdown_symbol.task_uncompleted = "☐"
for _level in range(1, 5):
    setattr(_STYLE.markdown_symbol, f"heading_level_{_level}", "")

# Telegram refuses a whole message for one link to a path, or to a host without a dot.
_ADDRESS = r"https?://(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}(?::\d{1,4})?(?:[/?#](?:[^\s()<>]|\([^\s()<>]*\))*)?"
_HIDDEN = "<$*|]_\\"
_TAKEN_AS_TYPED = re.compile(
    rf"""(?<!\\)(?:
        <(?!{_ADDRESS}>)            # List<int> is no HTML
      | \$                          # nor is a price a formula
      | (?<=[^\W_])\*(?=[^\W_])     # nor 2*3*4 emphasis
      | \b__(?=[a-z_]+__\b)         # nor __init__.py
      | (?<=[A-Za-z])\\(?=\.\w)     # nor me\.ssh an escape
      | \](?=:|\((?!{_ADDRESS}\)))  # A link's definition, and a link that Telegram refuses
    )""",
    re.VERBOSE,
)
# A table is shown as code, which cannot hold links. Elsewhere, a || b || c is no spoiler.
_IN_A_TABLE = re.compile(r"\](?=\()")
_IN_PROSE = re.compile(r"\|(?=\|)|(?<=\|)\|")
# Letters and digits that are only syntax: a fence's language, a lazily numbered item, a tick, and &amp;
_SYNTAX = re.compile(
    r"^[ \t>]*(?:[-*+] +|\d+[.)] +)?(?:```|~~~)[\w+#.-]*\r?$|^[ \t>]*1[.)] |(?<= )\[[xX]\] |&#?\w+;", re.M
)
_WORD = re.compile(r"[^\W_]+")


def formatted(markdown: str) -> Text:
    try:
        result = _converted(markdown)
    except BaseException:  # The parser is Rust, whose panics are no Exception.
        return Text(text=markdown)
    return result if result.text.strip() and _holds_every_word(result, markdown) else Text(text=markdown)


def _converted(markdown: str) -> Text:
    used = set(markdown)
    unused = (chr(code) for code in range(0xE000, 0xF900) if chr(code) not in used)
    stand_ins = {character: next(unused) for character in _HIDDEN}
    back = str.maketrans({stand_in: character for character, stand_in in stand_ins.items()})

    def hide(pattern: re.Pattern[str], line: str) -> str:
        return pattern.sub(lambda found: stand_ins[found[0][0]] * len(found[0]), line)

    lines = (
        hide(_IN_A_TABLE if line.lstrip(" >").startswith("|") else _IN_PROSE, hide(_TAKEN_AS_TYPED, line))
        for line in markdown.split("\n")
    )
    text, found = convert("\n".join(lines), latex_escape=False, config=_STYLE)
    entities = [
        Entity(
            type=each.type,
            offset=each.offset,
            length=each.length,
            url=each.url and each.url.translate(back),
            language=each.language if re.fullmatch(r"[\w+#.-]{1,30}", each.language or "") else None,
        )
        for each in found
    ]
    return Text(text=text.translate(back), entities=tuple(_accepted(entities)))


def _accepted(entities: list[Entity]) -> Iterator[Entity]:
    quoted_until = 0
    for each in sorted(dict.fromkeys(entities), key=lambda each: (each.offset, -each.length)):
        if each.type == "blockquote":
            if each.offset < quoted_until:
                continue  # Quotes do not nest.
            quoted_until = each.end
        if each.type != "custom_emoji" and (each.type != "text_link" or re.fullmatch(_ADDRESS, each.url or "")):
            yield each


def _holds_every_word(result: Text, markdown: str) -> bool:
    shown, place = result.spelled_out(), 0
    for word in _WORD.findall(_SYNTAX.sub(" ", markdown)):
        place = shown.find(word, place)
        if place < 0:
            return False
        place += len(word)
    return True
