"""anydoc's model of a document, as text with our marks. Its own Markdown drops pictures without a word."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from textwrap import indent

import anydoc

from deepnode.documents import marks
from deepnode.documents.list_numbers import list_number
from deepnode.documents.markers import PLACE

_NUMBER_TYPES = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
# By whether the text is bold and italic.
_MARKS = {(False, True): marks.raised, (True, False): marks.lowered, (True, True): marks.hidden}


class Writer:
    def __init__(self, document: anydoc.Document, *, is_workbook: bool, has_marks_as_styles: bool) -> None:
        self._document = document
        self._is_workbook = is_workbook
        self._has_marks_as_styles = has_marks_as_styles
        self._note_numbers = {note.id: number for number, note in enumerate(document.notes, 1)}

    def whole(self) -> str:
        notes = (f"[Note {self._note_numbers[note.id]}] {self._blocks(note.blocks)}" for note in self._document.notes)
        return "\n\n".join([self._blocks(self._document.blocks), *notes]).strip()

    def _blocks(self, blocks: Iterable[anydoc.Block] | None, between: str = "\n\n") -> str:
        return between.join(filter(None, map(self._block, blocks or ())))

    def _block(self, block: anydoc.Block) -> str:
        text = self._inlines(block.content).strip()
        match block.kind:
            case "heading" if self._is_workbook:
                return f"[Sheet: {text}]"
            case "heading" if not PLACE.fullmatch(text):
                return text and f"{'#' * (block.level or 1)} {' '.join(text.split())}"
            case "list" if items := block.list:
                return "\n".join(self._items(items))
            case "table" if table := block.table:
                return self._table(table)
            case "block_quote":
                return indent(self._blocks(block.blocks, "\n"), "> ")
            case "code_block":
                return f"```\n{block.text}\n```"
            case "math":
                return f"${block.text}$"
        return text

    def _items(self, items: anydoc.List) -> Iterator[str]:
        number_type = _NUMBER_TYPES.get(items.marker)
        for number, item in enumerate(items.items, items.start):
            label = item.marker_label or (f"{list_number(number, number_type)}." if number_type else "-")
            yield f"{label} " + self._blocks(item.blocks, "\n").replace("\n", "\n  ")

    def _table(self, table: anydoc.Table) -> str:
        grid = table.grid
        texts = [[self._blocks(slot.cell.blocks) if slot.cell else "" for slot in row] for row in grid]
        if table.kind == "layout":
            return "\n\n".join(text for row in texts for text in row if text)

        def shown(slot: anydoc.CellSlot, text: str) -> str:
            return text if slot.cell else marks.merged(texts[slot.origin_row or 0][slot.origin_col or 0])

        rows = [list(map(shown, slots, row)) for slots, row in zip(grid, texts, strict=True)]
        return marks.table([row for row in rows if any(row)])

    def _inlines(self, inlines: Iterable[anydoc.Inline] | None) -> str:
        """Neighbours that look alike share a mark."""
        parts = []
        for (is_struck, is_bold, is_italic), alike in groupby(inlines or (), _look):
            text = "".join(map(self._inline, alike))
            if self._has_marks_as_styles and (mark := _MARKS.get((is_bold, is_italic))):
                text = mark(text)
            parts.append(marks.struck(text) if is_struck else text)
        return "".join(parts)

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "link":
                text, target = self._inlines(inline.content), inline.target
                return f"[{text}]({target.value})" if target and target.kind == "external" else text
            case "image":
                return marks.not_shown("Picture", inline.alt or "")
            case "note_ref":
                return f"[Note {self._note_numbers.get(inline.note_id or '', '?')}]"
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return marks.tick_box(bool(inline.checked))
        return inline.text or ""


def _look(inline: anydoc.Inline) -> tuple[bool, bool, bool]:
    style = inline.style
    return (style.strike, style.bold, style.italic) if style else (False, False, False)
