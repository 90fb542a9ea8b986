import pytest

ADA = {"email": "ada@example.com", "password": "correct horse"}


def test_register(anonymous):
    response = anonymous.post("/auth/register", json=ADA)
    assert response.status_code == 201
    assert response.json() == {"id": 1, "email": "ada@example.com", "is_admin": False}


def test_register_twice(anonymous, user):
    assert anonymous.post("/auth/register", json=ADA).status_code == 409


def test_sign_in(anonymous, user):
    token = anonymous.post("/auth/token", json=ADA).json()["access_token"]
    response = anonymous.get("/auth/me", headers={"Authorization": f"Bearer {token}"})
    assert response.json()["email"] == user.email


def test_wrong_password(anonymous, user):
    assert anonymous.post("/auth/token", json=ADA | {"password": "wrong horse"}).status_code == 401


def test_bad_token(anonymous):
    assert anonymous.get("/auth/me", headers={"Authorization": "Bearer no"}).status_code == 401


@pytest.mark.parametrize("path", ["/auth/me", "/projects", "/reports/revenue"])
def test_needs_a_token(anonymous, path):
    assert anonymous.get(path).status_code == 401
