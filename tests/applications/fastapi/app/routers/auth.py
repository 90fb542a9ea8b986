from fastapi import APIRouter, HTTPException

from app import schemas
from app.dependencies import CurrentUser, Db
from app.security import create_token
from app.services import users

router = APIRouter(prefix="/auth", tags=["auth"])


@router.post("/register", response_model=schemas.UserOut, status_code=201)
def register(body: schemas.Credentials, db: Db):
    return users.register(db, body.email, body.password)


@router.post("/token")
def token(body: schemas.Credentials, db: Db) -> schemas.Token:
    user = users.authenticate(db, body.email, body.password)
    if user is None:
        raise HTTPException(401, "Wrong email or password")
    return schemas.Token(access_token=create_token(user.id))


@router.get("/me", response_model=schemas.UserOut)
def me(user: CurrentUser):
    return user
