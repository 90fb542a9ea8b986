import hashlib
import hmac
import secrets
import time

from app.config import get_settings


def hash_password(password: str, salt: str | None = None) -> str:
    salt = salt or secrets.token_hex(8)
    rounds = get_settings().password_rounds
    return f"{salt}${hashlib.pbkdf2_hmac('sha256', password.encode(), salt.encode(), rounds).hex()}"


def verify_password(password: str, stored: str) -> bool:
    return hmac.compare_digest(hash_password(password, stored.partition("$")[0]), stored)


def _sign(payload: str) -> str:
    return hmac.new(get_settings().secret_key.encode(), payload.encode(), "sha256").hexdigest()


def create_token(user_id: int, now: float | None = None) -> str:
    payload = f"{user_id}.{int(now or time.time()) + get_settings().token_seconds}"
    return f"{payload}.{_sign(payload)}"


def read_token(token: str) -> int | None:
    payload, _, signature = token.rpartition(".")
    if not hmac.compare_digest(signature.encode(), _sign(payload).encode()):
        return None
    user_id, expires = payload.split(".")
    return int(user_id) if int(expires) > time.time() else None
