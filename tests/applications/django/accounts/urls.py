from django.contrib.auth.views import LoginView
from django.urls import path

from . import views

app_name = "accounts"
urlpatterns = [
    path("login/", LoginView.as_view(template_name="form.html"), name="login"),
    path("signup/", views.signup, name="signup"),
    path("profile/", views.profile, name="profile"),
]
