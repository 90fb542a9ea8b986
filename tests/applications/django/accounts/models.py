from django.conf import settings
from django.db import models


class Profile(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, on_delete=models.CASCADE)
    country = models.CharField(max_length=2, default="US")
    newsletter = models.BooleanField(default=False)

    def __str__(self):
        return self.user.get_full_name() or self.user.username
