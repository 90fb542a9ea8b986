from django.core.exceptions import ValidationError

from . import isbn


def validate_isbn(value):
    if not isbn.is_valid(value):
        raise ValidationError("Enter a valid ISBN-13.")
