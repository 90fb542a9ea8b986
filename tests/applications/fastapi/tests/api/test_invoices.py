import pytest


def issue(client, project, day="2024-03-11"):
    return client.post(f"/projects/{project.id}/invoices", json={"issued": day})


def test_issue(client, project):
    expected = {"id": 1, "number": "INV-0001", "total_cents": 9000, "due": "2024-03-25"}
    assert issue(client, project).json() == expected


def test_owner_is_told(client, project, mailer):
    issue(client, project)
    mailer.send.assert_called_once_with("ada@example.com", "Invoice INV-0001")


def test_nothing_to_invoice(client, project):
    assert issue(client, project, "2024-01-01").status_code == 409


class TestRevenue:
    def test_admins_only(self, client):
        assert client.get("/reports/revenue").status_code == 403

    @pytest.mark.parametrize(("currency", "cents"), [("USD", 9000), ("EUR", 8100)])
    def test_converted(self, client, user, project, currency, cents):
        user.is_admin = True
        issue(client, project)
        assert (
            client.get("/reports/revenue", params={"currency": currency}).json()["cents"] == cents
        )

    def test_unknown_currency(self, client, user):
        user.is_admin = True
        assert client.get("/reports/revenue?currency=XXX").status_code == 422
