"""Checks a provider's key, and what is said about it, before it is stored."""

import re

from deepnode.providers.endpoints import address_for_new_key
from deepnode.providers.settings import SERVICES
from deepnode.spec.errors import InputError, suggest
from deepnode.spec.web_settings import exact_url
from deepnode.storage.credentials import Credential


def describe_credential(name: str, provider: str = "", base_url: str = "") -> Credential:
    name, provider = name.strip(), provider.strip().lower()
    if not re.fullmatch(r"\w[\w .-]{0,39}", name):
        raise InputError("A credential's name has up to 40 letters, digits, spaces, '.', '_' and '-'.")
    try:
        base_url = exact_url(base_url.strip())
    except ValueError as error:
        raise InputError(f"The address cannot be used: {error}") from None
    if not provider:
        named = (known for known in reversed(SERVICES) if known in name.lower() and known not in ("http", "mcp"))
        provider = next(named, "openai_compatible" if base_url else "")
    if provider not in SERVICES:
        raise InputError(f"Say whose key this is, with --provider. {suggest(provider, SERVICES)}")
    if not base_url and not SERVICES[provider].url and provider != "mcp":
        raise InputError(f"A key for {provider} needs the address that it is for. Add --base-url.")
    return Credential(name, provider, base_url.rstrip("/") or address_for_new_key(provider))


def check_secret(given: str) -> str:
    secret = given.strip()
    if not secret:
        raise InputError("The key is empty, so nothing was stored.")
    if not re.fullmatch(r"[!-~]+", secret):
        raise InputError("The key holds spaces, line breaks or unusual characters. Copy it again, by itself.")
    return secret


def bot_id_of(token: str) -> int:
    if not (found := re.fullmatch(r"([0-9]{1,18}):[A-Za-z0-9_-]+", token)):
        raise InputError("This is not a bot token, which looks like 123456789:AAE… Copy it again from @BotFather.")
    return int(found[1])
