from datetime import date

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Base


class User(Base):
    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(String(200), unique=True)
    password_hash: Mapped[str]
    is_admin: Mapped[bool] = mapped_column(default=False)
    projects: Mapped[list["Project"]] = relationship(back_populates="owner")


class Project(Base):
    """Work for one client, at one hourly rate."""

    __tablename__ = "projects"

    id: Mapped[int] = mapped_column(primary_key=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    name: Mapped[str] = mapped_column(String(80))
    rate_cents: Mapped[int]
    currency: Mapped[str] = mapped_column(String(3), default="USD")
    archived: Mapped[bool] = mapped_column(default=False)
    owner: Mapped[User] = relationship(back_populates="projects")
    entries: Mapped[list["Entry"]] = relationship(cascade="all, delete-orphan")

    @property
    def total_minutes(self) -> int:
        return sum(entry.minutes for entry in self.entries)


class Entry(Base):
    __tablename__ = "entries"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    day: Mapped[date]
    minutes: Mapped[int]
    note: Mapped[str] = mapped_column(default="")
    invoice_id: Mapped[int | None] = mapped_column(ForeignKey("invoices.id"))


class Invoice(Base):
    __tablename__ = "invoices"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    total_cents: Mapped[int]
    due: Mapped[date]

    @property
    def number(self) -> str:
        return f"INV-{self.id:04}"
