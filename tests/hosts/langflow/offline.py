"""Runs a module as `python -m` does, and keeps the Langflow in it on this machine."""

import os
import runpy
import sys

LOOPBACK = (None, "localhost", "127.0.0.1", b"127.0.0.1", "::1")


def refuse_outside_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in LOOPBACK:
        print(f"Refused the outside host {host}", file=sys.__stderr__)
        raise OSError("Tests reach only this machine.")


def keep_loopback_addresses():
    """In a container, lfx would send a model's requests for 127.0.0.1 to the container's host. It has no switch."""
    import lfx.utils.util

    lfx.utils.util.detect_container_environment = lambda: None


def list_anthropics_models_here():
    """Its component asks this URL for the models, whatever URL it was given."""
    if url := os.environ.get("ANTHROPIC_BASE_URL"):
        import lfx.custom  # noqa: F401 - The next import is circular without it.
        from lfx.base.models import anthropic_constants

        anthropic_constants.DEFAULT_ANTHROPIC_API_URL = url


if __name__ == "__main__":
    sys.addaudithook(refuse_outside_hosts)
    keep_loopback_addresses()
    list_anthropics_models_here()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
