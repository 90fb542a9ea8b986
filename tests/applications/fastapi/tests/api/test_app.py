def test_health(anonymous):
    assert anonymous.get("/health").json() == {"status": "ok"}


def test_responses_are_not_cached(anonymous):
    assert anonymous.get("/health").headers["cache-control"] == "no-store"


def test_openapi(anonymous):
    schema = anonymous.get("/openapi.json").json()
    assert schema["info"]["title"] == "Timesheets"
    assert "/reports/revenue" in schema["paths"]
