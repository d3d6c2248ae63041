"""Tells a recording from other files."""


def audio_extension(start: bytes, name: str) -> str:
    """The ending that a file with these first bytes should have. Empty if it is not audio."""
    import filetype

    kind = filetype.guess(start) if start else None
    if kind is None:
        return ""
    # Browsers and phones record sound into the containers of video.
    is_recording = kind.extension in ("webm", "mp4") and name.lower().endswith((".webm", ".weba", ".m4a"))
    return str(kind.extension) if kind.mime.startswith("audio/") or is_recording else ""
