"""Which sites are told that they may not show the chat."""

import pytest

from deepnode.publishing.page.embedding import is_listed

LISTED = ["https://shop.example.com", "https://*.example.org", "http://localhost:3000", "http://old.example.net:80"]


@pytest.mark.parametrize(
    "site",
    ["https://shop.example.com", "https://a.b.example.org", "http://localhost:3000", "https://old.example.net"],
)
def test_a_listed_site_gets_the_chat(site):
    assert is_listed(site, LISTED)


@pytest.mark.parametrize(
    "site",
    [
        "http://shop.example.com",
        "https://shop.example.com:8443",
        "https://example.org",
        "https://badexample.org",
        "http://localhost",
        "http://localhost:port",
        "null",
    ],
)
def test_any_other_is_told_why_not(site):
    assert not is_listed(site, LISTED)
