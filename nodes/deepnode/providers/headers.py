"""The extra headers of a request to a provider."""

import os

from deepnode.credentials.endpoints import is_environment_address
from deepnode.providers.settings import ModelSettings
from deepnode.spec.services import Endpoint

AZURE_DEPLOYMENT = "/openai/deployments/"


def openai_headers(settings: ModelSettings, endpoint: Endpoint) -> dict[str, str]:
    """Azure's older URLs take a bearer token from Entra alone."""
    for_azure = {"api-key": endpoint.key} if AZURE_DEPLOYMENT in endpoint.url else {}
    return headers_for("OPENAI_CUSTOM_HEADERS", settings, endpoint) | for_azure


def headers_for(variable: str, settings: ModelSettings, endpoint: Endpoint) -> dict[str, str]:
    """An SDK adds the headers in `variable`. They hold gateway keys, so for any other address they are blanked."""
    is_meant = variable.startswith(f"{settings.provider.upper()}_CUSTOM")
    if is_meant and is_environment_address(settings.provider, endpoint.url):
        return dict(settings.headers)
    names = [line.partition(":")[0].strip() for line in os.environ.get(variable, "").splitlines() if ":" in line]
    own = {"authorization": f"Bearer {endpoint.key}", "x-api-key": endpoint.key}
    return {name: own.get(name.lower(), "") for name in names} | settings.headers
