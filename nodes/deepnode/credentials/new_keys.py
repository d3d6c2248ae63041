"""Checks a provider's key, with its name and URL, before it is stored."""

import re

from deepnode.credentials.endpoints import address_for_new_key
from deepnode.credentials.node_keys import service_url
from deepnode.credentials.services import SERVICES, SHARED_SECRETS, SIGN_IN
from deepnode.credentials.store import Credential
from deepnode.spec.errors import InputError, suggest
from deepnode.spec.registry import declared_services
from deepnode.spec.web_settings import exact_url


def describe_credential(name: str, provider: str = "", base_url: str = "", *, flags: bool = False) -> Credential:
    """With `flags`, an error names the command line's options."""
    name, provider = name.strip(), provider.strip().lower()
    if not re.fullmatch(r"\w[\w .-]{0,39}", name):
        raise InputError("A credential's name has up to 40 letters, digits, spaces, '.', '_' and '-'.")
    try:
        base_url = exact_url(base_url.strip())
    except ValueError as error:
        raise InputError(f"The URL cannot be used: {error}") from None
    urls = {known: service.url for known, service in (SERVICES | declared_services()).items() if known != SIGN_IN}
    if not provider:
        named = (known for known in reversed(urls) if known in name.lower() and known not in ("http", "mcp"))
        provider = next(named, "openai_compatible" if base_url else "")
    if provider not in urls:
        request = f"Say whose key this is{', with --provider' * flags}."
        cause = f"There is no provider '{provider}'." if provider else request
        raise InputError(f"{cause} {suggest(provider, urls)}")
    if not base_url and not urls[provider] and provider not in ("mcp", *SHARED_SECRETS):
        raise InputError(f"A key for {provider} needs the URL that it is for. Add {'--base-url' if flags else 'one'}.")
    return Credential(name, provider, base_url.rstrip("/") or address_for_new_key(provider))


def check_secret(given: str, provider: str) -> str:
    secret = given.strip()
    if not secret:
        raise InputError("The key is empty, so nothing was stored.")
    if not re.fullmatch(r"[!-~]+", secret):
        raise InputError("The key holds spaces, line breaks or unusual characters. Copy it again, by itself.")
    if service := declared_services().get(provider):
        service.check_key(secret)
    return secret


def destination(credential: Credential) -> str:
    """The only URL that it is sent to. Empty for a key that is given to a program."""
    if service := declared_services().get(credential.provider):
        return credential.base_url or service_url(service)
    return credential.base_url or (SERVICES[credential.provider].url if credential.provider in SERVICES else "")
