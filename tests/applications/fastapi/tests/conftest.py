from datetime import date
from unittest.mock import Mock

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import StaticPool, create_engine
from sqlalchemy.orm import Session

from app.database import Base, get_db
from app.dependencies import get_current_user
from app.main import app
from app.models import Entry, Project
from app.services import users
from app.services.mail import Mailer, get_mailer


@pytest.fixture
def db():
    engine = create_engine(
        "sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False}
    )
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        yield session
    engine.dispose()


@pytest.fixture
def mailer():
    return Mock(Mailer)


@pytest.fixture
def anonymous(db, mailer):
    app.dependency_overrides[get_db] = lambda: db
    app.dependency_overrides[get_mailer] = lambda: mailer
    with TestClient(app) as client:
        yield client
    app.dependency_overrides.clear()


@pytest.fixture
def user(db):
    return users.register(db, "ada@example.com", "correct horse")


@pytest.fixture
def client(anonymous, user):
    app.dependency_overrides[get_current_user] = lambda: user
    return anonymous


@pytest.fixture
def project(db, user):
    entries = [Entry(day=date(2024, 3, 5), minutes=50), Entry(day=date(2024, 3, 1), minutes=30)]
    project = Project(owner=user, name="Website", rate_cents=6000, entries=entries)
    db.add(project)
    db.commit()
    return project
