"""Decides where the requests to a built-in service go, and which key may go with them."""

import os
from urllib.parse import urlsplit

from deepnode.credentials.services import PROVIDERS, SERVICES, SIGN_IN
from deepnode.credentials.store import Credential, Credentials
from deepnode.plumbing.redaction import remember_secret
from deepnode.spec.errors import InputError, setting_error
from deepnode.spec.registry import declared_services
from deepnode.spec.services import PLACEHOLDER_KEY, Endpoint


def _from_environment(names: tuple[str, ...]) -> str:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), "")


def environment_key(provider: str) -> str:
    return _from_environment(SERVICES[provider].key_variables)


def key_variable(provider: str) -> str | None:
    """The name of the environment variable that holds this provider's key, if one does."""
    return next((name for name in SERVICES[provider].key_variables if _from_environment((name,))), None)


def environment_url(provider: str) -> str:
    url = _from_environment(SERVICES[provider].url_variables).rstrip("/")
    if url and "://" not in url:  # As OLLAMA_HOST usually is.
        return f"http://{url}" if ":" in url else f"http://{url}:{urlsplit(SERVICES[provider].url).port or 80}"
    return url


def works_from_environment(provider: str) -> bool:
    """Whether it can be called with no credential and no URL in the settings."""
    about = SERVICES[provider]
    return bool(environment_url(provider) or (about.url and (environment_key(provider) or not about.needs_key)))


def address_for_new_key(provider: str) -> str:
    """A model's key is bound to the URL that the environment names, as its requests would go there."""
    url = environment_url(provider) if provider in PROVIDERS else ""
    return url if url and not same_address(url, SERVICES[provider].url) else ""


def same_address(one: str, other: str) -> bool:
    first, second = urlsplit(one), urlsplit(other)
    return (first.scheme, first.netloc.lower(), first.path.rstrip("/")) == (
        second.scheme,
        second.netloc.lower(),
        second.path.rstrip("/"),
    )


def is_environment_address(provider: str, url: str) -> bool:
    """Whether the environment's key for this provider may go there."""
    return any(same_address(url, own) for own in (environment_url(provider), SERVICES[provider].url) if own)


def remember_environment_keys() -> None:
    """Marks all keys in the environment for redaction. A tool may read an unused one, such as from a .env file."""
    declared = [service.key_variable for service in declared_services().values()]
    for name in [*declared, *(name for provider in SERVICES.values() for name in provider.key_variables)]:
        remember_secret(_from_environment((name,)))


def endpoint_for(service: str, base_url: str, credential: str, credentials: Credentials) -> Endpoint:
    if credential:
        return _stored_endpoint(service, base_url, credential, credentials)
    return _environment_endpoint(service, base_url)


def named_credential(name: str, credentials: Credentials) -> Credential:
    try:
        return credentials.get(name)
    except InputError as error:
        raise setting_error("credential", str(error), code="no_key") from None


def _stored_endpoint(service: str, base_url: str, name: str, credentials: Credentials) -> Endpoint:
    credential = named_credential(name, credentials)
    if credential.provider == SIGN_IN:
        raise setting_error("credential", f"'{credential.name}' is a sign-in to {credential.base_url}. Choose a key.")
    if not credential.base_url and credential.provider != service:
        raise setting_error(
            "credential",
            f"'{credential.name}' is a key for {credential.provider}, not for {service}. "
            "Choose another credential or provider.",
        )
    url = credential.base_url or SERVICES[service].url
    if base_url and not same_address(base_url, url):
        raise setting_error(
            "base_url",
            f"the credential '{credential.name}' was stored for {url}, and is sent nowhere else. "
            f"Clear this setting, or add a key for {base_url}.",
            code="key_for_other_url",
        )
    return Endpoint(base_url or url, credentials.secret(credential))


def _environment_endpoint(service: str, base_url: str) -> Endpoint:
    provider = SERVICES[service]
    trusted = [url for url in (environment_url(service), provider.url) if url]
    if base_url and not is_environment_address(service, base_url):
        return Endpoint(base_url, PLACEHOLDER_KEY)
    if not trusted:
        raise setting_error("base_url", "this provider needs a URL, such as http://localhost:8080/v1.")
    key = environment_key(service)
    if not works_from_environment(service):
        fix = f"Add one as a credential, or set the environment variable {provider.key_variables[0]}."
        raise setting_error("credential", f"there is no key for {service}. {fix}", code="no_key")
    remember_secret(key)
    return Endpoint(base_url or trusted[0], key or PLACEHOLDER_KEY)


def own_credential(provider: str, credentials: Credentials) -> str:
    """The stored credential that `provider:name` uses; empty for the environment's key."""
    stored = [credential.name for credential in credentials.all() if credential.provider == provider]
    if provider in stored:
        return provider
    return stored[0] if len(stored) == 1 and not environment_key(provider) else ""
