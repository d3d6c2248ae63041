"""Recognises a Pipelit by its files, and tells whether the adapter fits it."""

from pathlib import Path

# The adapter calls functions that Pipelit does not promise to keep, so only a tested version will do.
SUPPORTED = "0.3.16"


def is_platform(folder: Path) -> bool:
    """Whether this is Pipelit's `platform` folder, where its Python modules are."""
    return (folder / "components/deep_agent.py").is_file() and (folder / "services/orchestrator.py").is_file()


def version_trouble(platform: Path) -> str | None:
    try:
        version = (platform.parent / "VERSION").read_text(errors="replace").strip()
    except OSError:
        return f"deepnode supports Pipelit {SUPPORTED}, and there is no VERSION file in {platform.parent} to check"
    return None if version == SUPPORTED else f"deepnode supports Pipelit {SUPPORTED}, but this is {version[:40]}"
