import pytest

from app.durations import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "minutes"), [("45m", 45), ("2h", 120), ("1h30m", 90), (" 1H 5M ", 65)]
)
def test_parse(text, minutes):
    assert parse_duration(text) == minutes


@pytest.mark.parametrize("text", ["", "soon", "30m1h"])
def test_parse_rejects(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)


@pytest.mark.parametrize(("minutes", "text"), [(5, "0:05"), (60, "1:00"), (135, "2:15")])
def test_format(minutes, text):
    assert format_duration(minutes) == text
