"""Which files hold secrets. The name alone decides, so moving a folder never brings one into view."""

import re
from fnmatch import translate

_ENVIRONMENTS = (".env", ".env[._-]*", "*.env", ".envrc", ".dev.vars")
_PRIVATE_KEYS = (
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
)
_CREDENTIAL_FILES = (
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".htpasswd", ".s3cfg"),
    *(".boto", ".vault-token", ".terraformrc", ".secret", ".secrets", ".credentials", ".credentials.*", ".*_history"),
)
_CREDENTIAL_FOLDERS = (
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".config",
    ".password-store",
    ".deepnode",
)
_HARMLESS = ("*.example", "*.sample", "*.template", "*.dist", "*.pub")


def _any_of(*patterns: str) -> re.Pattern[str]:
    # On a Mac's usual disk, .ENV is .env.
    return re.compile("|".join(map(translate, patterns)), re.IGNORECASE)


_SECRET = _any_of(*_ENVIRONMENTS, *_PRIVATE_KEYS, *_CREDENTIAL_FILES, *_CREDENTIAL_FOLDERS)
_EXCEPTION = _any_of(*_HARMLESS)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET.match(name)) and not _EXCEPTION.match(name)


def holds_secrets(path: str) -> bool:
    """Whether it is such a file or folder, or lies in one."""
    return any(map(is_secret_name, path.split("/")))
