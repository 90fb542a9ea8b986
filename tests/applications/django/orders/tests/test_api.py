def test_needs_login(api):
    assert api.get("/api/orders/").status_code == 403


def test_lists_only_own_orders(api, admin_user, order):
    api.force_authenticate(admin_user)
    assert api.get("/api/orders/").json()["count"] == 0


def test_detail(api, user, order):
    api.force_authenticate(user)
    body = api.get(f"/api/orders/{order.pk}/").json()
    assert (body["total"], body["lines"][0]["quantity"]) == ("24.00", 2)


def test_cancel(api, user, order):
    api.force_authenticate(user)
    assert api.post(f"/api/orders/{order.pk}/cancel/").json()["status"] == "cancelled"


def test_cancel_twice(api, user, order):
    api.force_authenticate(user)
    api.post(f"/api/orders/{order.pk}/cancel/")
    assert api.post(f"/api/orders/{order.pk}/cancel/").status_code == 409
