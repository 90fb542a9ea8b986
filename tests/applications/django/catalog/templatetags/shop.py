from django import template

register = template.Library()


@register.filter
def money(amount):
    return f"${amount:,.2f}"


@register.simple_tag
def stars(rating):
    if rating is None:
        return "Not rated yet"
    return "★" * round(rating) + "☆" * (5 - round(rating))
