from datetime import date

import pytest

from app.errors import ConflictError
from app.services import users
from app.services.invoices import InvoiceService


@pytest.fixture
def service(db):
    return InvoiceService(db, payment_days=7)


def test_register_twice(db, user):
    with pytest.raises(ConflictError):
        users.register(db, user.email, "another one")


def test_authenticate(db, user):
    assert users.authenticate(db, user.email, "correct horse") is user


def test_authenticate_a_stranger(db):
    assert users.authenticate(db, "bob@example.com", "correct horse") is None


def test_invoice_total(service, project):
    assert service.issue(project, date(2024, 3, 31)).total_cents == 9000


def test_later_entries_wait(service, project):
    assert service.issue(project, date(2024, 3, 1)).total_cents == 3000


def test_entries_are_billed_once(service, project):
    service.issue(project, date(2024, 3, 31))
    with pytest.raises(ConflictError):
        service.issue(project, date(2024, 3, 31))
