"""Signs visitors in, as the owner's site would."""

import time

import jwt

from tests.support.nodes import made_public

SECRET = "an-identity-secret-for-tests-" + "7" * 40


def add_secret(server, name="site", secret=SECRET):
    server.api.put(f"/credentials/{name}", json={"provider": "identity", "secret": secret}).raise_for_status()


def with_sign_in(document, name="site", **chat):
    """The same workflow with a public page, whose visitors can sign in."""
    return made_public(document, identity_credential=name, **chat)


def token(sub, secret=SECRET, algorithm="HS256", **claims):
    """A claim that is None is left out."""
    claims = {"sub": sub, "exp": int(time.time()) + 3600, **claims}
    return jwt.encode({name: value for name, value in claims.items() if value is not None}, secret, algorithm)


def signed(sub, **claims):
    return {"x-deepnode-identity": token(sub, **claims)}
