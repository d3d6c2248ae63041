"""The workflows that ship with deepnode, to start from."""

from importlib.resources import files


def templates() -> dict[str, str]:
    """Each template's YAML, by name."""
    found = sorted((files("deepnode") / "templates").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".yaml"): file.read_text("utf-8") for file in found if file.name.endswith(".yaml")}
