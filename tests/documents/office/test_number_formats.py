import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepnode.documents.office.number_formats import shown_number, shown_text, stored_number

ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("code", "value", "expected"),
    [
        ('"HK$"#,##0', 1234.5, "HK$1,235"),
        ('"HK$"#,##0', -1234, "-HK$1,234"),
        (r"#,##0.00\ [$€-407]", 1234.5, "1,234.50 €"),
        (ACCOUNTING, -5, "$ (5.00)"),
        (ACCOUNTING, 0, "$ -"),
        ("0.0;[Red]0.0", -5, "-5.0"),
        ('0" Cr";0" Dr"', -5, "5 Dr"),
        ("0.00", 2.675, "2.68"),
        ("0.00", -0.001, "0.00"),
        ("0.0%", 0.125, "12.5%"),
        ('0"%"', 12, "12%"),
        ('0.0,,"M"', 1_250_000, "1.3M"),
        ("00000", 501, "00501"),
        (r"(000)\ 000-0000", 2125550199, "(212) 555-0199"),
        ("0.00E+00", 99999, "1.00E+05"),
        ("##0.0E+0", 0.00012, "120.0E-6"),
        ("# ?/?", 1.75, "1 3/4"),
        ('# ??/16" in"', 0.5, "8/16 in"),
        ('[>=1000]0,"k";0', 999, "999"),
        ('[>=1000]0,"k";0', -4, "-4"),
        ('[=1]"Yes";[=0]"No";General', 0, "No"),
        ('General" kg"', 0.1 + 0.2, "0.3 kg"),
        ("@", 7, "7"),
        ("m/d/yy", 46085.5, "2026-03-04"),
        ("[$-409]d-mmm h:mm AM/PM", 46085.75, "2026-03-04 18:00"),
        ("mmm-yy", 46085, "2026-03"),
        ("dddd", 46085, "Wednesday"),
        ("[h]:mm", 1.5, "36:00"),
        ("mm:ss.0", 61.5 / 86400, "00:01:01.5"),
        ("yyyy-mm-dd", 1e12, "1000000000000"),
    ],
)
def test_a_number_is_as_shown(code, value, expected):
    assert shown_number(value, code) == expected


def test_dates_can_count_from_1904():
    assert shown_number(1, "d.m.yyyy", is_from_1904=True) == "1904-01-02"


def test_a_format_can_add_to_a_text():
    assert shown_text("Ann", '"Dr. "@') == "Dr. Ann"


PIECES = [*'0#?.,%/ ;@"\\[]_*ymdhsE', "E+", "[h]", "[<5]", "[$€]", "General", "16", "AM/PM"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.floats())
def test_no_format_spoils_a_workbook(code, value):
    assert isinstance(shown_number(value, code) + stored_number(value, code) + shown_text("a", code), str)
