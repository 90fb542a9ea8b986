from django import forms


class CheckoutForm(forms.Form):
    quantity = forms.IntegerField(min_value=1, max_value=20)
    country = forms.ChoiceField(
        choices=[("US", "United States"), ("DE", "Germany"), ("FR", "France")]
    )
