from pathlib import Path

import pytest
from django.core.management import call_command

from catalog.models import Book

pytestmark = pytest.mark.django_db
BOOKS = Path(__file__).with_name("books.csv")


def test_import_reports(capsys):
    call_command("import_books", BOOKS)
    assert capsys.readouterr() == ("Imported 2 books\n", "Skipped Misprint\n")


def test_import_updates_known_books(book):
    call_command("import_books", BOOKS)
    assert str(Book.objects.get(pk=book.pk).price) == "8.99"


def test_no_migration_is_missing():
    call_command("makemigrations", "--check", "--dry-run")
