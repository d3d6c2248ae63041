"""Helpers for writing nodes, which the built-in ones use too. They are part of the public API."""

from deepnode.documents.formats import is_pdf, pdf_text
from deepnode.spec.config import Name, Trimmed
from deepnode.spec.errors import setting_error, suggest
from deepnode.spec.limits import ATTACHMENT_BYTES, check_attachment_sizes
from deepnode.spec.lookups import Source, numbered, search_breadth
from deepnode.spec.pasted_secrets import settings_with_secrets
from deepnode.spec.secrets import redact
from deepnode.spec.tasks import backoff, cancel
from deepnode.spec.text import clip, counted, decode_text, unique_name, well_formed
from deepnode.spec.web_settings import Headers, clean_url, exact_url, proxy_for

__all__ = [
    "ATTACHMENT_BYTES",
    "Headers",
    "Name",
    "Source",
    "Trimmed",
    "backoff",
    "cancel",
    "check_attachment_sizes",
    "clean_url",
    "clip",
    "counted",
    "decode_text",
    "exact_url",
    "is_pdf",
    "numbered",
    "pdf_text",
    "proxy_for",
    "redact",
    "search_breadth",
    "setting_error",
    "settings_with_secrets",
    "suggest",
    "unique_name",
    "well_formed",
]
