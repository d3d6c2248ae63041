"""Credentials. A secret goes in, and never comes out."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field, SecretStr

from deepnode.agent.config import AgentConfig
from deepnode.catalog.apis.settings import key_header_problems
from deepnode.credentials.endpoints import address_for_new_key, own_credential
from deepnode.credentials.new_keys import check_secret, describe_credential, destination
from deepnode.credentials.node_keys import service_url
from deepnode.credentials.services import SERVICES, SIGN_IN
from deepnode.credentials.sign_ins import signed_in_endpoint
from deepnode.credentials.store import Credential, Credentials
from deepnode.http_common.services import Served, Services
from deepnode.providers.settings import split_model_name
from deepnode.spec.config import NodeConfig, Trimmed, parse_config
from deepnode.spec.errors import ConfigError, InputError, NotFoundError
from deepnode.spec.registry import declared_services
from deepnode.spec.services import Endpoint
from deepnode.spec.web_settings import Headers

router = APIRouter(tags=["credentials"])


class NewCredential(BaseModel):
    provider: str = Field(description="A model provider, `tavily`, `http`, `mcp`, or a node type's own service.")
    secret: SecretStr
    base_url: str = ""
    replace: bool = Field(default=False, description="Overwrites a credential of this name.")


class NewSecret(BaseModel):
    secret: SecretStr


class KeyUser(BaseModel):
    id: str
    name: str


class StoredKey(BaseModel):
    name: str
    provider: str
    base_url: str = Field(default="", description="Empty if it goes to its provider's own URL.")
    sent_to: str = Field(description="The only URL that it is sent to. Empty if it is given to a program.")
    used_by: list[KeyUser] = Field(description="The workflows whose live version, draft or unfinished run uses it.")


class KeyKind(BaseModel):
    provider: str
    title: str
    key_name: str = Field(description="What its users call a key.")
    url: str = Field(description="Where a key goes that is stored without a URL of its own.")


class KeyTest(BaseModel):
    name: str = Field(default="", description="A stored credential, whose provider and URL are used.")
    provider: str = ""
    base_url: str = ""
    secret: SecretStr | None = Field(default=None, description="A key to try before it is stored.")
    config: dict[str, Any] | None = Field(
        default=None,
        description="The settings of the node that sends it, for their `credential_header` and `headers`. For a stored "
        "key, those of a node that uses it are the default.",
    )


class _Sending(NodeConfig):
    credential_header: Trimmed = ""
    headers: Headers = Field({})


class KeyVerdict(BaseModel):
    works: bool = Field(description="False if the test could not tell. A key that is refused gets a 422.")
    detail: str


@router.get("/credential-kinds")
async def list_key_kinds() -> list[KeyKind]:
    """What a key can be for."""
    built_in = [
        KeyKind(provider=name, title=about.title, key_name="API key", url=address_for_new_key(name) or about.url)
        for name, about in SERVICES.items()
    ]
    declared = [
        KeyKind(provider=name, title=name.title(), key_name=service.key_name, url=service_url(service))
        for name, service in declared_services().items()
    ]
    return [*built_in, *declared]


def _keys_of(node: Mapping[str, Any], services: Services) -> Iterator[str]:
    config = node.get("config") or {}
    yield from (str(config.get(setting) or "").strip() for setting in ("credential", "identity_credential"))
    if node["type"] == "deep_agent":
        with suppress(ConfigError):
            for model in parse_config(AgentConfig, config).model_names().values():
                if provider := split_model_name(model)[0]:
                    yield own_credential(provider, Credentials(services.storage))


@router.get("/credentials")
async def list_credentials(services: Served) -> list[StoredKey]:
    """The stored credentials, with where each is sent and what uses it, and without their secrets."""

    def listed() -> list[StoredKey]:
        users: defaultdict[str, dict[str, KeyUser]] = defaultdict(dict)
        # A run that waits goes on with its workflow as that was, and so with its keys.
        stored = services.drafts.all_documents()
        for document in (*stored, *services.runs.records.documents_in_use()):
            user = KeyUser(id=document["id"], name=document.get("name") or document["id"])
            for name in {name for node in document["nodes"] for name in _keys_of(node, services)}:
                users[name].setdefault(user.id, user)
        found = Credentials(services.storage).all()
        return [
            StoredKey(**vars(each), sent_to=destination(each), used_by=list(users[each.name].values()))
            for each in found
        ]

    return await services.call(listed)


async def _stored(services: Services, name: str) -> Credential:
    for credential in await services.call(Credentials(services.storage).all):
        if credential.name == name:
            return credential
    raise NotFoundError("No key has this name. It may have been deleted.")


@router.put("/credentials/{name}")
async def save_credential(name: str, body: NewCredential, services: Served) -> Credential:
    """Stores a key, encrypted."""
    credential = describe_credential(name, body.provider, body.base_url)
    secret = check_secret(body.secret.get_secret_value(), credential.provider)
    await asyncio.to_thread(Credentials(services.storage).add, credential, secret, replace=body.replace)
    await services.triggers.notice_change()
    return credential


@router.patch("/credentials/{name}")
async def replace_secret(name: str, body: NewSecret, services: Served) -> Credential:
    """Replaces a key in place. It goes where the old one went, and every workflow that used that one uses it."""
    credential = await _stored(services, name)
    if credential.provider == SIGN_IN:
        raise InputError("A sign-in has no key to replace. Sign in again.")
    secret = check_secret(body.secret.get_secret_value(), credential.provider)
    await asyncio.to_thread(Credentials(services.storage).add, credential, secret, replace=True)
    await services.triggers.notice_change()
    return credential


@router.delete("/credentials/{name}", status_code=204)
async def delete_credential(name: str, services: Served) -> None:
    """Deletes a credential."""
    await services.call(Credentials(services.storage).remove, name)
    await services.triggers.notice_change()


def _settings_that_send(name: str, services: Services) -> dict[str, Any]:
    configs = (node.get("config") or {} for document in services.drafts.all_documents() for node in document["nodes"])
    return next((config for config in configs if str(config.get("credential") or "").strip() == name), {})


def _sending(config: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    """The key's header and the others. One that is filled in for each user has no value here."""
    settings = parse_config(_Sending, {name: config[name] for name in _Sending.model_fields if name in config})
    if problems := list(key_header_problems("any", settings.credential_header)):
        raise ConfigError(problems)
    return settings.credential_header, {name: value for name, value in settings.headers.items() if "{{" not in value}


@router.post("/credential-tests")
async def test_key(body: KeyTest, services: Served) -> KeyVerdict:
    """Tries a stored key, a new one, or a replacement for a stored one. Stores nothing."""
    storage = services.storage
    credential = (
        await _stored(services, body.name) if body.name else describe_credential("new", body.provider, body.base_url)
    )
    url = destination(credential)

    def opened() -> Endpoint:
        if body.secret is not None or not body.name:
            return Endpoint(
                url, check_secret(body.secret.get_secret_value() if body.secret else "", credential.provider)
            )
        if credential.provider == SIGN_IN:
            return signed_in_endpoint(storage, credential, url)
        return Endpoint(url, Credentials(storage).secret(credential))

    # Both load HTTP clients, which is too slow for the event loop.
    key_tests = await asyncio.to_thread(import_module, "deepnode.credentials.key_tests")
    built_in = await asyncio.to_thread(import_module, "deepnode.server.built_in_key_tests")
    config = body.config or {}
    if body.name and not config:
        config = await services.call(_settings_that_send, body.name, services)
    sending = key_tests.Sending(*_sending(config))
    endpoint = await asyncio.to_thread(opened)
    works, detail = await key_tests.try_key(credential.provider, endpoint, sending, built_in.TESTS)
    return KeyVerdict(works=works, detail=detail)
