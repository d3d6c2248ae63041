"""`deepnode serve`: says where the server is, and opens it."""

import os
import sys
import threading
import webbrowser

from deepnode.cli.console import say
from deepnode.server.app import NO_CANVAS, has_canvas
from deepnode.server.serving import Address, serve


def serve_until_stopped(host: str, port: int, *, open_browser: bool, works: bool) -> None:
    def announce(address: Address) -> None:
        if address.is_token_generated:
            print(
                f"deepnode is running. Sign in with this link, and keep it to yourself:\n\n  {address.sign_in_link}\n"
            )
        else:
            print(f"deepnode is running at {address.url} with the token in DEEPNODE_TOKEN.")
        print("Ctrl-C stops it.", flush=True)
        if not has_canvas():
            say(NO_CANVAS, "yellow")
        elif open_browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=[address.sign_in_link], daemon=True).start()

    serve(host, port, announce, works=works)


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
