import pytest
from django.urls import reverse
from pytest_django.asserts import assertContains, assertRedirects

from accounts.forms import SignupForm

pytestmark = pytest.mark.django_db
SIGNUP = {
    "username": "bob",
    "email": "Bob@example.com",
    "password1": "s3cret!",
    "password2": "s3cret!",
}


def test_new_user_gets_a_profile(user):
    assert (user.profile.country, user.profile.newsletter) == ("US", False)


def test_profile_prefers_the_full_name(user):
    assert str(user.profile) == "ada"
    user.first_name, user.last_name = "Ada", "Lovelace"
    assert str(user.profile) == "Ada Lovelace"


def test_signup_lowercases_the_address():
    assert SignupForm(SIGNUP).save().email == "bob@example.com"


def test_signup_rejects_a_known_address(user):
    assert "email" in SignupForm(SIGNUP | {"email": "ADA@example.com"}).errors


def test_signup_page(client):
    assertContains(client.get(reverse("accounts:signup")), 'name="email"')


def test_signup_signs_in(client):
    assertContains(client.post(reverse("accounts:signup"), SIGNUP, follow=True), "Signed in as bob")


def test_login(client, user):
    response = client.post("/accounts/login/", {"username": "ada", "password": "correct horse"})
    assertRedirects(response, "/books/")


def test_profile_needs_login(client):
    assertRedirects(client.get("/accounts/profile/"), "/accounts/login/?next=/accounts/profile/")


def test_profile_is_saved(user_client, user):
    response = user_client.post(reverse("accounts:profile"), {"country": "DE"}, follow=True)
    assertContains(response, "Profile saved.")
    user.profile.refresh_from_db()
    assert user.profile.country == "DE"
