import csv

from django.core.management.base import BaseCommand

from catalog import isbn
from catalog.models import Author, Book


class Command(BaseCommand):
    help = "Imports books from a CSV file."

    def add_arguments(self, parser):
        parser.add_argument("path")

    def handle(self, *args, path, **options):
        imported = 0
        with open(path, newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if not isbn.is_valid(row["isbn"]):
                    self.stderr.write(f"Skipped {row['title']}")
                    continue
                author, _ = Author.objects.get_or_create(name=row["author"])
                Book.objects.update_or_create(
                    isbn=isbn.normalize(row["isbn"]),
                    defaults={"title": row["title"], "author": author, "price": row["price"]},
                )
                imported += 1
        self.stdout.write(f"Imported {imported} books")
