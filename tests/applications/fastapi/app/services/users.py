from sqlalchemy import select
from sqlalchemy.orm import Session

from app.errors import ConflictError
from app.models import User
from app.security import hash_password, verify_password


def find(db: Session, email: str) -> User | None:
    return db.scalar(select(User).where(User.email == email))


def register(db: Session, email: str, password: str) -> User:
    if find(db, email):
        raise ConflictError("Already registered")
    user = User(email=email, password_hash=hash_password(password))
    db.add(user)
    db.commit()
    return user


def authenticate(db: Session, email: str, password: str) -> User | None:
    user = find(db, email)
    return user if user and verify_password(password, user.password_hash) else None
