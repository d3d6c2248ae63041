"""The keys of the services that node types declare, and the look-up behind `BuildContext.credential`."""

import os

from deepnode.credentials.endpoints import endpoint_for, named_credential, same_address
from deepnode.credentials.services import SIGN_IN
from deepnode.credentials.sign_ins import signed_in_endpoint
from deepnode.credentials.store import Credentials
from deepnode.plumbing.redaction import remember_secret
from deepnode.spec.errors import InputError, setting_error
from deepnode.spec.services import Endpoint, Service
from deepnode.spec.web_settings import clean_url
from deepnode.storage.storage import Storage


def service_url(service: Service) -> str:
    try:
        return clean_url(os.environ.get(service.url_variable, "").strip()) or service.url
    except ValueError:
        raise InputError(f"{service.url_variable} should be a URL such as http://localhost:8081.") from None


def find_credential(storage: Storage, name: str, service: Service | str = "http", url: str = "") -> Endpoint:
    credentials = Credentials(storage)
    if isinstance(service, str):
        if (
            name
            and (stored := named_credential(name, credentials)).provider == SIGN_IN
            and same_address(url, stored.base_url)
        ):
            return signed_in_endpoint(storage, stored, url)
        return endpoint_for(service, url, name, credentials)
    if name:
        stored = named_credential(name, credentials)
        if stored.provider != service.name:
            fix = f"Choose a {service.key_name} for {service.name}."
            raise setting_error("credential", f"'{name}' is a key for {stored.provider}. {fix}")
        endpoint = Endpoint(stored.base_url or service_url(service), credentials.secret(stored))
    elif key := os.environ.get(service.key_variable, "").strip():
        remember_secret(key)
        endpoint = Endpoint(service_url(service), key)
    else:
        other_way = f", or set {service.key_variable}" if service.key_variable else ""
        message = f"there is no {service.key_name}. Add one in the node's settings{other_way}."
        raise setting_error("credential", message, code="no_key")
    service.check_key(endpoint.key)
    return endpoint
