"""Starts the shop and a deepnode of its own, both on this machine alone. Neither keeps anything afterwards."""

import argparse
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
import uvicorn

from examples.shop.storefront import Shop, storefront
from examples.shop.support_agent import set_up_support

HOST = "127.0.0.1"
DEEPNODE = [sys.executable, "-m", "deepnode"]

WELCOME = """
The shop:        {shop.url}
You, the owner:  {shop.deepnode_url}/#token={token}
Your staff:      {shop.deepnode_url}/#token={staff_key}

A browser holds one sign-in to deepnode, so open the last link in a private window. Ctrl-C stops it all.
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m examples.shop", description=__doc__)
    parser.add_argument("--model", default="", help="such as ollama:NAME; by default, of the provider whose key is set")
    parser.add_argument("--port", type=int, default=8770, help="the shop's port (default: %(default)s)")
    parser.add_argument("--deepnode-port", type=int, default=8771, help="deepnode's port (default: %(default)s)")
    return parser.parse_args()


@contextmanager
def running_deepnode(port: int, environment: dict[str, str]) -> Iterator[None]:
    command = [*DEEPNODE, "serve", "--no-browser", "--host", HOST, "--port", str(port)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, start_new_session=True) as server:
        try:
            # It prints a line once it is ready, or says on standard error why it cannot start.
            if not (server.stdout and server.stdout.readline()):
                sys.exit("deepnode has not started. If its port is taken, choose another with --deepnode-port.")
            yield
        finally:
            server.terminate()


def main() -> None:
    arguments, token = parse_arguments(), secrets.token_hex(16)
    shop = Shop(f"http://{HOST}:{arguments.port}", f"http://{HOST}:{arguments.deepnode_port}")
    try:
        listener = socket.create_server((HOST, arguments.port))
    except OSError:
        sys.exit(f"The shop cannot listen on port {arguments.port}. Choose another with --port.")

    with tempfile.TemporaryDirectory(prefix="deepnode-shop-") as home:
        # Your own deepnode's settings, and so its database, are left alone.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DEEPNODE_")}
        environment |= {"DEEPNODE_HOME": home, "DEEPNODE_TOKEN": token}
        template = [*DEEPNODE, "template", "support", "--model", arguments.model]
        starter = subprocess.run(template, env=environment, stdout=subprocess.PIPE, text=True, check=False)
        if starter.returncode:
            sys.exit(starter.returncode)

        headers = {"authorization": f"Bearer {token}"}
        client = httpx.Client(base_url=f"{shop.deepnode_url}/api/v1", headers=headers, timeout=60, trust_env=False)
        with running_deepnode(arguments.deepnode_port, environment), client:
            staff_key = set_up_support(client, shop, starter.stdout)
            print(WELCOME.format(shop=shop, token=token, staff_key=staff_key), flush=True)
            uvicorn.Server(uvicorn.Config(storefront(shop), log_level="warning")).run([listener])


if __name__ == "__main__":
    # However it is ended, its deepnode is stopped too.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        main()
