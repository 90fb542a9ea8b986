from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import OAuth2PasswordBearer
from sqlalchemy.orm import Session

from app.config import Settings, get_settings
from app.database import get_db
from app.errors import NotFoundError
from app.models import Project, User
from app.security import read_token

bearer = OAuth2PasswordBearer(tokenUrl="auth/token")
Db = Annotated[Session, Depends(get_db)]
Config = Annotated[Settings, Depends(get_settings)]


def get_current_user(db: Db, token: Annotated[str, Depends(bearer)]) -> User:
    user_id = read_token(token)
    if user_id is None or (user := db.get(User, user_id)) is None:
        raise HTTPException(401, "Invalid token")
    return user


CurrentUser = Annotated[User, Depends(get_current_user)]


def require_admin(user: CurrentUser) -> None:
    if not user.is_admin:
        raise HTTPException(403, "Administrators only")


def get_project(project_id: int, db: Db, user: CurrentUser) -> Project:
    project = db.get(Project, project_id)
    if project is None or project.owner_id != user.id:
        raise NotFoundError("No such project")
    return project


def get_rates(request: Request) -> dict[str, float]:
    return request.app.state.rates


OwnProject = Annotated[Project, Depends(get_project)]
Rates = Annotated[dict[str, float], Depends(get_rates)]
