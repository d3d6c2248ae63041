"""The DEEPNODE_* environment variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DEEPNODE_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("deepnode", appauthor=False))
    secret_key: SecretStr | None = None
    token: SecretStr | None = None
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
