"""Helpers for writing nodes, which the built-in ones use too. They are part of the public API."""

from deepnode.credentials.pasted_secrets import settings_with_secrets
from deepnode.documents.encoding import decode_text
from deepnode.documents.errors import UnreadableError
from deepnode.documents.reading import is_document, text_of
from deepnode.plumbing.concurrency import backoff, cancel
from deepnode.plumbing.proxies import proxy_for
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, counted, unique_name, well_formed
from deepnode.spec.config import Name, Trimmed
from deepnode.spec.errors import setting_error, suggest
from deepnode.spec.limits import ATTACHMENT_BYTES, MESSAGE_CHARACTERS, check_attachment_sizes
from deepnode.spec.lookups import Source, as_artifact, numbered, search_breadth
from deepnode.spec.pauses_in_words import ask_in_words, read_decisions
from deepnode.spec.web_settings import Headers, clean_url, exact_url

__all__ = [
    "ATTACHMENT_BYTES",
    "MESSAGE_CHARACTERS",
    "Headers",
    "Name",
    "Source",
    "Trimmed",
    "UnreadableError",
    "as_artifact",
    "ask_in_words",
    "backoff",
    "cancel",
    "check_attachment_sizes",
    "clean_url",
    "clip",
    "counted",
    "decode_text",
    "exact_url",
    "is_document",
    "numbered",
    "proxy_for",
    "read_decisions",
    "redact",
    "search_breadth",
    "setting_error",
    "settings_with_secrets",
    "suggest",
    "text_of",
    "unique_name",
    "well_formed",
]
