"""The MCP SDK is optional, and Langflow brings an older one of its own."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version

from packaging.specifiers import SpecifierSet

from deepnode import InputError

_SUPPORTED = SpecifierSet(">=2.4,<3", prereleases=True)
_INSTALL = "In deepnode's folder, run: pip install '.[mcp]'"


@cache
def require_mcp_extra() -> None:
    try:
        installed = version("mcp")
    except PackageNotFoundError:
        raise InputError(f"MCP needs an extra. {_INSTALL}") from None
    if installed not in _SUPPORTED:
        raise InputError(
            f"MCP needs version 2.4 or a later 2.x of the package 'mcp', and {installed} is installed. Langflow needs "
            f"version 1, so give deepnode's server an environment of its own. {_INSTALL}"
        )
