"""Search by words: the passages' terms in a tantivy index, which ranks them with BM25."""

import math
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from deepnode.knowledge.terms import LATIN_PIECE, PIECE, WEIGHTS, terms_of

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("id", stored=True, indexed=True)
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .build()
)
# With less, it writes many small segments, and merging those takes more memory than was saved.
_WRITER_BYTES = 24_000_000
_MOST_TERMS = 2000
_PIECES = (PIECE, LATIN_PIECE)
_SHARE_OF_PIECES = 0.6


class Ranking:
    """Blocking. It is opened for each use, since an open index polls its folder. One caller may write at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def count(self) -> int | None:
        """How many passages it has. None if it is missing or damaged."""
        try:
            return self._open().searcher().num_docs
        except ValueError:
            return None

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(exist_ok=True)
        tantivy.Index(_SCHEMA, str(self.folder))

    def write(self, passages: Iterable[tuple[int, str | None]]) -> None:
        """All or none of them, by id. One without a text is deleted. Writing a passage again does no harm."""
        had_passages = bool(self.count())
        writer = self._open().writer(_WRITER_BYTES, num_threads=1)
        try:
            for passage_id, text in passages:
                if had_passages:
                    writer.delete_documents_by_term("id", passage_id)
                if text is not None:
                    writer.add_document(tantivy.Document(id=passage_id, terms=terms_of(text)))
            writer.commit()
        finally:
            writer.wait_merging_threads()

    def best(self, query: str, count: int) -> list[int]:
        """The ids of the best passages."""
        searcher, asked = self._open().searcher(), Counter(terms_of(query, is_query=True).split())
        weights = {
            term: times * WEIGHTS[term[0]] * _rarity(having, searcher.num_docs)
            for term, times in asked.items()
            if (having := searcher.doc_freq("terms", term))
        }
        if not weights:
            return []
        clauses = [
            (Occur.Should, Query.boost_query(Query.term_query(_SCHEMA, "terms", term, "freq"), weights[term]))
            for term in sorted(weights, key=weights.__getitem__, reverse=True)[:_MOST_TERMS]
        ]
        # Where no word is known, one piece is too little: "holiday" must not find "Friday".
        has_only_pieces = all(term[0] in _PIECES for term in weights)
        least = math.ceil(_SHARE_OF_PIECES * sum(term[0] in _PIECES for term in asked)) if has_only_pieces else 1
        hits = searcher.search(Query.boolean_query(clauses, least), count, count=False).hits
        return [searcher.doc(address)["id"][0] for _score, address in hits]

    def _open(self) -> tantivy.Index:
        return tantivy.Index.open(str(self.folder))


def _rarity(having: int, total: int) -> float:
    """On top of BM25's own, so that the many small words of a long query count less, with no list of stop words."""
    return math.sqrt(math.log(1 + (max(total - having, 0) + 0.5) / (having + 0.5)))
