import pytest


@pytest.fixture
def url(project):
    return f"/projects/{project.id}/entries"


def test_list_is_by_day(client, url):
    assert [entry["minutes"] for entry in client.get(url).json()] == [30, 50]


def test_since(client, url):
    assert len(client.get(url, params={"since": "2024-03-05"}).json()) == 1


@pytest.mark.parametrize("minutes", [90, "1h30m"])
def test_create(client, url, minutes):
    assert (
        client.post(url, json={"day": "2024-03-06", "minutes": minutes}).json()["duration"]
        == "1:30"
    )


def test_bad_day(client, url):
    assert client.post(url, json={"day": "someday", "minutes": 5}).status_code == 422


def test_archived_project(client, url, project):
    project.archived = True
    assert client.post(url, json={"day": "2024-03-06", "minutes": 5}).status_code == 409


def test_note_is_kept(client, url):
    client.post(url, json={"day": "2024-03-06", "minutes": 5, "note": "Call"})
    assert client.get(url).json()[-1]["note"] == "Call"


def test_entries_add_to_the_total(client, url, project):
    client.post(url, json={"day": "2024-03-06", "minutes": 10})
    assert project.total_minutes == 90


def test_unknown_project(client):
    assert client.get("/projects/99/entries").status_code == 404
