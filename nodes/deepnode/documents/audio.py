"""Tells a recording from other files."""

import filetype

from deepnode.documents.encoding import encoding_of


def audio_extension(start: bytes, name: str) -> str:
    """The ending that a file with these first bytes should have. Empty if it is not audio."""
    kind = filetype.guess(start) if start else None
    if kind is None:
        # An MP3 needs no header, and the library knows the frames of only its commonest rates.
        return "mp3" if name.lower().endswith(".mp3") and encoding_of(start) is None else ""
    # Browsers and phones record sound into the containers of video.
    is_recording = kind.extension in ("webm", "mp4") and name.lower().endswith((".webm", ".weba", ".m4a"))
    return str(kind.extension) if kind.mime.startswith("audio/") or is_recording else ""
