"""What `deepnode doctor` and the canvas's connection test found out about a model."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from deepnode.spec.usage import Usage


class Finding(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    check: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str = Field(default="", description="For a warning or a failure, the cause and the fix.")


class Checkup(BaseModel):
    model: str
    findings: list[Finding]
    usage: Usage = Field(description="What the checks themselves used.")

    @property
    def has_failed(self) -> bool:
        return any(finding.status == "failed" for finding in self.findings)
