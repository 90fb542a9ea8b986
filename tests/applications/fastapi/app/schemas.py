from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field, field_validator

from app.durations import format_duration, parse_duration


class Stored(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int


class Credentials(BaseModel):
    email: str
    password: str = Field(min_length=8)

    @field_validator("email")
    @classmethod
    def normalize_email(cls, value: str) -> str:
        if "@" not in value:
            raise ValueError("not an email address")
        return value.strip().lower()


class Token(BaseModel):
    access_token: str
    token_type: str = "bearer"


class UserOut(Stored):
    email: str
    is_admin: bool


class ProjectCreate(BaseModel):
    name: str = Field(min_length=1, max_length=80)
    rate_cents: int = Field(gt=0)
    currency: Literal["USD", "EUR", "GBP"] = "USD"


class ProjectUpdate(BaseModel):
    name: str = Field("", min_length=1, max_length=80)
    archived: bool = False


class ProjectOut(Stored):
    name: str
    currency: str
    archived: bool
    total_minutes: int


class EntryCreate(BaseModel):
    day: date
    minutes: int = Field(gt=0, le=720)
    note: str = ""

    @field_validator("minutes", mode="before")
    @classmethod
    def accept_text(cls, value):
        return parse_duration(value) if isinstance(value, str) else value


class EntryOut(Stored):
    day: date
    minutes: int
    note: str

    @computed_field
    @property
    def duration(self) -> str:
        return format_duration(self.minutes)


class InvoiceCreate(BaseModel):
    issued: date


class InvoiceOut(Stored):
    number: str
    total_cents: int
    due: date
