import pytest

from catalog import isbn


@pytest.mark.parametrize("text", ["9780141439587", "978-0-14-143951-8", "978 0306406157"])
def test_valid(text):
    assert isbn.is_valid(text)


@pytest.mark.parametrize("text", ["", "9780141439588", "978014143958X"])
def test_invalid(text):
    assert not isbn.is_valid(text)


def test_check_digit():
    assert isbn.check_digit("978030640615") == 7
