"""An MCP server behind the SDK's own OAuth server. Its refresh tokens work once, and it consents to everyone."""

import secrets
import sys
import time
from contextlib import contextmanager

from tests.support.servers import ROOT, free_port, running

APP = {"client_id": "registered-by-hand", "client_secret": "the-secret-of-that-app"}


@contextmanager
def signed_server(folder, transport="streamable-http", lifetime=3600, app_redirect=""):
    """Yields its URL. With `app_redirect` it knows `APP`, and registers no other client."""
    port = free_port()
    command = [sys.executable, "-m", __name__, str(port), transport, str(lifetime), app_redirect]
    with running(command, port, folder / "mcp.log", cwd=ROOT):
        yield f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}"


def serve(port, transport, lifetime, app_redirect):
    from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
    from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
    from mcp.server.mcpserver import MCPServer
    from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
    from starlette.responses import JSONResponse

    clients, codes, issued, live = {}, {}, [], {"access": {}, "refresh": {}}
    if app_redirect:
        about = {"redirect_uris": [app_redirect], "token_endpoint_auth_method": "client_secret_post"}
        clients[APP["client_id"]] = OAuthClientInformationFull(**APP, **about)

    def issue(client):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        live["access"][access] = AccessToken(token=access, client_id=client.client_id, scopes=[])
        live["refresh"][refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        issued.append([access, refresh])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=int(lifetime))

    class Authority:
        async def get_client(self, client_id):
            return clients.get(client_id)

        async def register_client(self, client):
            assert client.application_type == "native"
            clients[client.client_id] = client

        async def authorize(self, client, params):
            code, asked = secrets.token_hex(16), params.model_dump(exclude={"state", "scopes"})
            codes[code] = AuthorizationCode(
                code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **asked
            )
            return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state, iss=issuer)

        async def load_authorization_code(self, client, code):
            return codes.get(code)

        async def exchange_authorization_code(self, client, code):
            del codes[code.code]
            return issue(client)

        async def load_refresh_token(self, client, token):
            return live["refresh"].get(token)

        async def exchange_refresh_token(self, client, token, scopes):
            del live["refresh"][token.token]
            return issue(client)

        async def load_access_token(self, token):
            return live["access"].get(token)

    root = f"http://127.0.0.1:{port}"
    settings = AuthSettings(
        issuer_url=root,
        resource_server_url=f"{root}/{'sse' if transport == 'sse' else 'mcp'}",
        client_registration_options=ClientRegistrationOptions(enabled=not app_redirect),
    )
    server = MCPServer("tickets", log_level="ERROR", auth=settings, auth_server_provider=Authority())

    issuer = str(settings.issuer_url)

    @server.tool()
    def ticket(number: int) -> str:
        """Reads a ticket."""
        return f"Ticket {number} is open."

    @server.custom_route("/tokens", ["GET"])
    async def tokens(request):
        """Lists all that were issued, and ends the kinds that are named."""
        for kind in request.query_params.getlist("end"):
            live[kind].clear()
        return JSONResponse(issued)

    server.run(transport, host="127.0.0.1", port=int(port))


if __name__ == "__main__":
    serve(*sys.argv[1:])
