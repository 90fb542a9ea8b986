import pytest

from app.models import Entry
from app.services import users

NEW = {"name": "App", "rate_cents": 5000}


def test_create(client):
    response = client.post("/projects", json=NEW)
    assert (response.status_code, response.json()["currency"]) == (201, "USD")


@pytest.mark.parametrize("change", [{"name": ""}, {"rate_cents": 0}, {"currency": "XXX"}])
def test_create_rejects(client, change):
    assert client.post("/projects", json=NEW | change).status_code == 422


def test_limit(client):
    assert [client.post("/projects", json=NEW).status_code for _ in range(4)] == [201] * 3 + [409]


def test_list_is_sorted(client, project):
    client.post("/projects", json=NEW)
    assert [item["name"] for item in client.get("/projects").json()] == ["App", "Website"]


def test_read(client, project):
    assert client.get(f"/projects/{project.id}").json()["total_minutes"] == 80


def test_unknown(client):
    response = client.get("/projects/99")
    assert (response.status_code, response.json()) == (404, {"detail": "No such project"})


def test_projects_are_private(client, db, project):
    project.owner = users.register(db, "bob@example.com", "another one")
    db.commit()
    assert client.get(f"/projects/{project.id}").status_code == 404


def test_rename(client, project):
    assert client.patch(f"/projects/{project.id}", json={"name": "Blog"}).json()["name"] == "Blog"


def test_archive(client, project):
    client.patch(f"/projects/{project.id}", json={"archived": True})
    assert client.get("/projects").json() == []
    assert client.get("/projects?archived=true").json()[0]["name"] == "Website"


def test_delete_removes_entries(client, db, project):
    assert client.delete(f"/projects/{project.id}").status_code == 204
    assert db.query(Entry).count() == 0
