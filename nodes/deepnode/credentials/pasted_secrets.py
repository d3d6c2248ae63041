"""Finds the secrets that people paste into a node's command, URL, variables, headers or name of a key."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from deepnode.spec.web_settings import SECRET_NAME

_SETTING = re.compile(r"command|args|env|headers|(.*_)?(url|credential)")
REMOVED = "[secret]"
_SHORTEST = 8
# A credential's name has up to 40 characters.
_NO_NAME = re.compile(r"\S{41,}")
_IN_A_NAME = re.compile(r"api.?key|secret|passw|_pat$", re.IGNORECASE)
_KNOWN_KEY = re.compile(
    r"(?:\b(?:sk-|[sr]k_live_|shpat_|gh[opsu]_|github_pat_|glpat-|xox[abp]-|tvly-|AIza)|\d{6,18}:AA)[\w-]{16,}"
)
_BEARER = re.compile(r"\bBearer ([\w.~+/=-]{16,})", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:]*:([^/\s@]+)@")
_URL_TOKEN = re.compile(r"://([\w-]{16,}):?@")
_VALUE = r"""["']?([^\s&"']+)"""
_ASSIGNED = re.compile(rf"(?<![\w-])([\w-]+)={_VALUE}")
# The word after a flag is left unread, since it may be the next flag.
_FLAGGED = re.compile(rf"(?<![\w-])--([\w-]+)\s+(?={_VALUE})")


def secrets_in(value: object) -> list[str]:
    """The secrets in a string, in a list of a command's arguments, or in a mapping."""
    return [secret for secret in _found(value) if secret != REMOVED]


def _found(value: object) -> Iterator[str]:
    pairs = [(str(name), str(text)) for name, text in value.items()] if isinstance(value, Mapping) else []
    words = [text for _, text in pairs] if pairs else value if isinstance(value, list) else [value]
    text = " ".join(map(str, words))
    for name, given in [*pairs, *_ASSIGNED.findall(text), *_FLAGGED.findall(text)]:
        is_path_or_flag = given.startswith(("/", "~", ".", "-"))
        if len(given) >= _SHORTEST and not is_path_or_flag and (SECRET_NAME.search(name) or _IN_A_NAME.search(name)):
            yield given
    for pattern in (_KNOWN_KEY, _BEARER, _URL_PASSWORD, _URL_TOKEN):
        yield from pattern.findall(text)


def _secrets_of(setting: str, value: object) -> list[str]:
    if setting.strip().endswith("credential") and (too_long := _NO_NAME.findall(str(value))):
        return too_long
    return secrets_in(value) if _SETTING.fullmatch(setting.strip()) else []


def settings_with_secrets(config: Mapping[str, Any]) -> list[str]:
    return [setting for setting, value in config.items() if _secrets_of(setting, value)]


def settings_with_gaps(config: Mapping[str, Any]) -> list[str]:
    """Those from which a secret has been removed."""
    return [name for name, value in config.items() if _SETTING.fullmatch(name.strip()) and REMOVED in str(value)]


def without_secrets(config: Mapping[str, Any], known: Sequence[str] = ()) -> dict[str, Any]:
    """A copy of the settings in which each secret is replaced with `[secret]`. Known ones may be in any setting."""
    found = {setting: _secrets_of(setting, value) for setting, value in config.items()}
    return {setting: _blanked(value, [*known, *found[setting]]) for setting, value in config.items()}


def _blanked(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, Mapping):
        return {name: _blanked(each, secrets) for name, each in value.items()}
    if isinstance(value, list):
        return [_blanked(each, secrets) for each in value]
    return re.sub("|".join(map(re.escape, secrets)), REMOVED, value) if secrets and isinstance(value, str) else value
