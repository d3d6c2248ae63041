"""What any program needs, and nothing of deepnode's own: text, file content, redaction and asyncio helpers."""
