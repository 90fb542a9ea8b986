from functools import lru_cache

from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TIMESHEETS_")

    app_name: str = "Timesheets"
    database_url: str = "sqlite:///timesheets.db"
    secret_key: str = "development-only"
    token_seconds: int = 3600
    password_rounds: int = 600_000
    max_projects: int = 3
    payment_days: int = 14


@lru_cache
def get_settings() -> Settings:
    return Settings()
