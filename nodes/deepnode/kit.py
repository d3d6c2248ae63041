"""Helpers for writing nodes, which the built-in ones use too. They are part of the public API."""

from deepnode.credentials.pasted_secrets import settings_with_secrets
from deepnode.documents.data_files import parse_data
from deepnode.documents.encoding import Decoded, charset_in_markup, decode_text, decoded, guess_note, known_encoding
from deepnode.documents.errors import UnreadableError
from deepnode.documents.kinds import is_document
from deepnode.documents.lines import Lines
from deepnode.documents.markers import PLACE, SCAN_NOTE
from deepnode.documents.reading import article_of, read_text, text_of
from deepnode.expressions.cron import checked_cron, checked_zone
from deepnode.expressions.user_values import UserTemplate, as_text
from deepnode.plumbing.concurrency import backoff, cancel
from deepnode.plumbing.content import Content
from deepnode.plumbing.json_schema import schema_faults
from deepnode.plumbing.patterns import PatternTooHeavyError, has_match, syntax_fault
from deepnode.plumbing.proxies import proxy_for
from deepnode.plumbing.readers.awaiting import read_in_thread
from deepnode.plumbing.redaction import redact
from deepnode.plumbing.text import clip, counted, unique_name, well_formed
from deepnode.spec.config import Name, Trimmed
from deepnode.spec.errors import setting_error, suggest
from deepnode.spec.limits import (
    ATTACHMENT_BYTES,
    MESSAGE_CHARACTERS,
    OPENAPI_BYTES,
    READ_BYTES,
    WEBHOOK_BYTES,
    check_attachment_sizes,
)
from deepnode.spec.lookups import Source, as_artifact, numbered, search_breadth, share_files
from deepnode.spec.side_calls import add_warning
from deepnode.spec.tool_settings import may_follow
from deepnode.spec.web_settings import Headers, clean_url, exact_url, is_free_header

__all__ = [
    "ATTACHMENT_BYTES",
    "MESSAGE_CHARACTERS",
    "OPENAPI_BYTES",
    "PLACE",
    "READ_BYTES",
    "SCAN_NOTE",
    "WEBHOOK_BYTES",
    "Content",
    "Decoded",
    "Headers",
    "Lines",
    "Name",
    "PatternTooHeavyError",
    "Source",
    "Trimmed",
    "UnreadableError",
    "UserTemplate",
    "add_warning",
    "article_of",
    "as_artifact",
    "as_text",
    "backoff",
    "cancel",
    "charset_in_markup",
    "check_attachment_sizes",
    "checked_cron",
    "checked_zone",
    "clean_url",
    "clip",
    "counted",
    "decode_text",
    "decoded",
    "exact_url",
    "guess_note",
    "has_match",
    "is_document",
    "is_free_header",
    "known_encoding",
    "may_follow",
    "numbered",
    "parse_data",
    "proxy_for",
    "read_in_thread",
    "read_text",
    "redact",
    "schema_faults",
    "search_breadth",
    "setting_error",
    "settings_with_secrets",
    "share_files",
    "suggest",
    "syntax_fault",
    "text_of",
    "unique_name",
    "well_formed",
]
