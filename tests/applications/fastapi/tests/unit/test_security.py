from app import security
from app.config import Settings, get_settings


def test_password_round_trip():
    stored = security.hash_password("secret")
    assert security.verify_password("secret", stored)
    assert not security.verify_password("Secret", stored)


def test_hashes_are_salted():
    assert security.hash_password("secret") != security.hash_password("secret")


def test_token_round_trip():
    assert security.read_token(security.create_token(7)) == 7


def test_expired_token():
    assert security.read_token(security.create_token(7, now=1)) is None


def test_altered_token():
    assert security.read_token("1" + security.create_token(7)) is None


def test_settings_are_cached():
    assert get_settings() is get_settings()


def test_settings_read_the_environment(monkeypatch):
    monkeypatch.setenv("TIMESHEETS_MAX_PROJECTS", "9")
    assert Settings().max_projects == 9
