"""The environment's proxy and CA variables apply to every provider, and to Telegram."""

import select
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

from tests.support.nodes import model_config, workflow
from tests.support.servers import free_port

KINDS = ["openai", "anthropic", "google", "ollama"]


class Socks(socketserver.BaseRequestHandler):
    """A SOCKS5 proxy that leads to this machine alone."""

    def handle(self):
        client = self.request
        client.recv(257)
        client.sendall(b"\x05\x00")
        port = int.from_bytes(client.recv(262)[-2:])
        self.server.ports.append(port)
        with socket.create_connection(("127.0.0.1", port)) as target:
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            while data := (source := select.select([client, target], [], [])[0][0]).recv(65536):
                (target if source is client else client).sendall(data)


@pytest.fixture(autouse=True)
def no_outside_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def socks(monkeypatch):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        server.ports, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{server.server_address[1]}")
        yield server
        server.shutdown()


@pytest.fixture
def certificate(provider, tmp_path):
    """Puts the provider behind TLS, with a certificate that nobody has signed."""
    path, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", path, *subject]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, key)
    provider.serve_tls(context)
    return path


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_exempt", [False, True])
async def test_a_socks_proxy_is_used_unless_the_host_is_exempt(send, provider, socks, monkeypatch, kind, is_exempt):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1" if is_exempt else "example.com")
    assert (await send(workflow(model_config(provider, kind)))).output == "ok"
    assert bool(socks.ports) != is_exempt


async def test_a_proxy_that_is_down_is_named(send, provider, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    assert "NO_PROXY" in (await send(workflow(model_config(provider)))).error


@pytest.mark.parametrize("kind", KINDS)
async def test_a_private_ca_is_trusted_through_ssl_cert_file(send, provider, certificate, monkeypatch, kind):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert (await send(workflow(model_config(provider, kind)))).output == "ok"


@pytest.mark.parametrize("kind", KINDS)
async def test_an_untrusted_certificate_is_named_and_not_retried(send, provider, certificate, kind):
    run = await send(workflow(model_config(provider, kind)))
    assert "set SSL_CERT_FILE" in run.error
    assert not [event for event in send.events if event.type == "notice"]


async def test_telegram_takes_both(provider, socks, certificate, monkeypatch):
    client_module = pytest.importorskip("deepnode.channels.telegram.client")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    provider.pages["/bot1:abc/getMe"] = {"ok": True, "result": {"id": 1, "is_bot": True, "first_name": "Bot"}}
    client = client_module.Client(client_module.Endpoint(provider.root, "1:abc"))
    assert ((await client.me()).id, len(socks.ports)) == (1, 1)
    await client.close()
