"""Guests read all that the model writes, so no starter may count on it to keep a secret."""

import re

import pytest

from tests.support.servers import STARTERS

SECRECY = r"is internal|confidential|say nothing|(never|do not) (mention|reveal|disclose|tell|show)"


@pytest.mark.parametrize("starter", sorted(STARTERS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_starter_gives_the_model_no_secret_to_keep(starter):
    assert re.search(SECRECY, " ".join(starter.read_text().split()), re.IGNORECASE) is None
