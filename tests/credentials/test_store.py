"""Secrets are stored encrypted, and bound to their URL."""

import stat

import pytest
from sqlalchemy import text

from deepnode import InputError, Storage, StorageError
from deepnode.credentials.store import Credential, Credentials
from tests.support.servers import ON_BOTH_DATABASES


@ON_BOTH_DATABASES
def test_a_generated_key_is_private_and_serves_later_processes(storage, home):
    Credentials(storage).add(Credential("work", "openai"), "sk-secret-value")
    assert stat.S_IMODE((home / "secret.key").stat().st_mode) == 0o600
    assert Credentials(Storage(home)).secret(Credential("work", "openai")) == "sk-secret-value"
    with pytest.raises(InputError, match="exists"):
        Credentials(storage).add(Credential("work", "openai"), "sk-another")


@ON_BOTH_DATABASES
def test_any_passphrase_serves_and_a_wrong_one_is_explained(home, monkeypatch):
    monkeypatch.setenv("DEEPNODE_SECRET_KEY", "größe 1")
    Credentials(Storage(home)).add(Credential("work", "openai"), "sk-secret-value")
    assert not (home / "secret.key").exists()
    with pytest.raises(StorageError, match="Set DEEPNODE_SECRET_KEY as it was"):
        Credentials(Storage(home, secret_key="other")).secret(Credential("work", "openai"))
    assert Credentials(Storage(home)).secret(Credential("work", "openai")) == "sk-secret-value"


@ON_BOTH_DATABASES
def test_a_key_cannot_be_pointed_at_another_address_by_editing_the_database(storage, home):
    Credentials(storage).add(Credential("work", "openai"), "sk-secret-value")
    storage.database.change(text("UPDATE credentials SET base_url = 'http://127.0.0.1:1'"))
    with pytest.raises(StorageError):
        Credentials(storage).secret(Credentials(storage).get("work"))
