"""ISBN-13 handling."""


def normalize(text):
    return text.replace("-", "").replace(" ", "")


def check_digit(digits):
    total = sum(int(digit) * (3 if index % 2 else 1) for index, digit in enumerate(digits))
    return -total % 10


def is_valid(text):
    digits = normalize(text)
    return len(digits) == 13 and digits.isdigit() and check_digit(digits[:12]) == int(digits[12])
