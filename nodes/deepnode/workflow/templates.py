"""The workflows that ship with deepnode, to start from."""

from importlib.resources import files


def templates(*, cases: bool = False) -> dict[str, str]:
    """Each template's YAML, or that of its cases, by name."""
    found = sorted(
        files("deepnode").joinpath("templates/cases" if cases else "templates").iterdir(), key=lambda file: file.name
    )
    return {file.name.removesuffix(".yaml"): file.read_text("utf-8") for file in found if file.name.endswith(".yaml")}
