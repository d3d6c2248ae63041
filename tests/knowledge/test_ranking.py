"""Which passages a query finds, and in which order."""

import pytest

from deepnode.knowledge.ranking import Ranking


@pytest.fixture
def ranked(tmp_path):
    def index(texts):
        ranking = Ranking(tmp_path / "words")
        ranking.clear()
        ranking.write(enumerate(texts))
        return lambda query: [texts[each] for each in ranking.best(query, 5)]

    return index


# Either finds the other.
SPELLINGS = [
    ("A1001", "A-1001"),
    ("XK77B", "xk-77/b"),
    ("ЖД205", "ЖД\N{EN DASH}205"),
    ("ＢＺ３０９", "BZ 309"),
    ("4471", "٤٤٧١"),
    ("8352", "८३५२"),
    ("6190", "ราคา๖๑๙๐บาท"),
    ("wifi", "Wi-Fi"),
    ("Lodz", "Łódź"),
    ("Tromso", "Tromsø"),
    ("Da Nang", "Đà Nẵng"),
    ("isik", "IŞIK ışık"),
    ("strasse", "Straße"),
    ("oeuvre", "œuvre"),
    ("policies", "policy"),
    ("οδος", "Οδός"),
    ("елка", "ёлки"),
    ("شحن", "الشحن"),
    ("مدرسه", "وبالمدرسة"),
    ("إيجار", "للايجار"),
    ("كتاب", "کتاب"),
    ("שלום", "שָׁלוֹם"),
    ("जरूरत", "ज़रूरत"),
    ("ยา", "ร้านขายยาเปิด"),
    ("猫", "我的猫很小"),
]


def test_other_spellings_are_found_in_every_script(ranked):
    for pairs in (SPELLINGS, [pair[::-1] for pair in SPELLINGS]):
        search = ranked([text for _, text in pairs])
        assert {query: search(query)[:1] for query, _ in pairs} == {query: [text] for query, text in pairs}


@pytest.mark.parametrize(
    ("query", "texts"),
    [
        ("A1001", ["A-1001", "B-1001", "A-1002"]),
        ("3.5", ["3.5", "35", "5.3"]),
        ("bán", ["bán", "bàn", "bạn"]),
        ("fees", ["fees", "feed", "coffees"]),
        ("Frist", ["Kündigungs\N{SOFT HYPHEN}frist", "Christ"]),
    ],
)
def test_the_closest_spelling_is_first(ranked, query, texts):
    assert ranked(texts[::-1])(query)[0] == texts[0]


@pytest.mark.parametrize(
    "shown", ["123,456", "HK$123,456.00", "123.456,00", "123'456", "1,23,456", "123\N{NARROW NO-BREAK SPACE}456"]
)
def test_a_number_is_found_with_or_without_its_separators(ranked, shown):
    assert ranked([shown, "123 or 456", "0.123456789"])("123456") == [shown]
    assert ranked(["123456", "654321"])(shown) == ["123456"]


def test_a_shared_ending_alone_is_no_match(ranked):
    assert ranked(["Closed on Friday."])("holiday") == []


def test_common_words_find_passages_without_the_rare_one(ranked):
    common = [f"{word} {number}" for word in ("how to", "delivery of", "fee for") for number in range(510)]
    best = "How the delivery fee is set"
    assert best in ranked([*common, "Thank you very much", best])("how much delivery fee")[:2]


def test_the_end_of_a_long_query_counts(ranked):
    filler = " ".join(f"word{number}" for number in range(200))
    assert ranked(["refund", "refund of a gift voucher", "gift"])(f"refund {filler} gift voucher")[0].endswith(
        "voucher"
    )
