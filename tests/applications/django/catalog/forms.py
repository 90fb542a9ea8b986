from django import forms

from .models import Review


class ReviewForm(forms.ModelForm):
    class Meta:
        model = Review
        fields = ["rating", "text"]

    def clean(self):
        cleaned = super().clean()
        if cleaned.get("rating") == 1 and not cleaned.get("text"):
            self.add_error("text", "Tell us what went wrong.")
        return cleaned
