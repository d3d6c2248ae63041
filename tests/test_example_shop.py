"""The one command that starts the example shop."""

import os
import re
import subprocess
import sys

import httpx
import pytest

from tests.support.replies import call
from tests.support.servers import ROOT, free_port, is_listening, running, wait_until


@pytest.mark.slow
def test_it_starts_ready_for_a_customer_and_leaves_nothing_behind(provider, tmp_path, home):
    ports, log, scratch = {"--port": free_port(), "--deepnode-port": free_port()}, tmp_path / "log", tmp_path / "tmp"
    scratch.mkdir()
    command = [sys.executable, "-m", "examples.shop", *(f"{flag}={port}" for flag, port in ports.items())]
    model = {"OPENAI_API_KEY": "sk-for-the-shop", "OPENAI_BASE_URL": provider.url}
    options = {"cwd": ROOT, "env": os.environ | model | {"TMPDIR": str(scratch)}}
    provider.script(call("list_orders"), "You have a teapot.")

    with running(command, ports["--port"], log, **options) as example:
        try:
            wait_until(lambda: "Ctrl-C" in log.read_text() or example.poll() is not None, 240)
            shop_url, _, staff_link = re.findall(r"http://\S+", log.read_text())[-3:]
            deepnode_url, _, staff_key = staff_link.partition("/#token=")
            with httpx.Client(timeout=60) as client:
                assert client.get(f"{shop_url}/api/customers/2/orders").status_code == 401
                client.post(f"{shop_url}/sign-in/2")
                client.headers["x-deepnode-identity"] = client.get(f"{shop_url}/chat-token").text
                client.post(f"{deepnode_url}/c/support/messages", json={"text": "My orders?"}).raise_for_status()
            wait_until(lambda: len(provider.requests) == 2, 240)
            assert "Teapot" in provider.last.results[0]
            as_staff = {"authorization": f"Bearer {staff_key}"}
            assert httpx.get(f"{deepnode_url}/api/v1/inbox", headers=as_staff, timeout=60).status_code == 200

            second = subprocess.run(command, capture_output=True, text=True, **options)
            assert "Choose another with --port" in second.stderr
        finally:
            example.terminate()
            example.wait(60)

    assert not is_listening(ports["--deepnode-port"])
    assert list(scratch.glob("deepnode-shop-*")) == []
    assert not home.exists()
    assert "Traceback" not in log.read_text()
