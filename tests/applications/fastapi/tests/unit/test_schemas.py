import pytest
from pydantic import ValidationError

from app.schemas import Credentials, EntryCreate, ProjectCreate


def test_email_is_normalized():
    assert Credentials(email=" Ada@Example.com", password="x" * 8).email == "ada@example.com"


@pytest.mark.parametrize(("email", "password"), [("ada", "x" * 8), ("ada@example.com", "short")])
def test_bad_credentials(email, password):
    with pytest.raises(ValidationError):
        Credentials(email=email, password=password)


def test_minutes_from_text():
    assert EntryCreate(day="2024-03-01", minutes="1h").minutes == 60


@pytest.mark.parametrize("minutes", [0, 721, "later"])
def test_bad_minutes(minutes):
    with pytest.raises(ValidationError):
        EntryCreate(day="2024-03-01", minutes=minutes)


def test_default_currency():
    assert ProjectCreate(name="Shop", rate_cents=1).currency == "USD"
