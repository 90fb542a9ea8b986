from fastapi import APIRouter
from sqlalchemy import select

from app.dependencies import Config, CurrentUser, Db, OwnProject
from app.errors import ConflictError
from app.models import Project
from app.schemas import ProjectCreate, ProjectOut, ProjectUpdate

router = APIRouter(prefix="/projects", tags=["projects"])


@router.get("", response_model=list[ProjectOut])
def list_projects(db: Db, user: CurrentUser, archived: bool = False):
    """List the caller's projects."""
    query = select(Project).filter_by(owner_id=user.id, archived=archived)
    return db.scalars(query.order_by(Project.name)).all()


@router.post("", response_model=ProjectOut, status_code=201)
def create_project(body: ProjectCreate, db: Db, user: CurrentUser, settings: Config):
    if len(user.projects) >= settings.max_projects:
        raise ConflictError("Too many projects")
    project = Project(owner=user, **body.model_dump())
    db.add(project)
    db.commit()
    return project


@router.get("/{project_id}", response_model=ProjectOut)
def read_project(project: OwnProject):
    return project


@router.patch("/{project_id}", response_model=ProjectOut)
def update_project(body: ProjectUpdate, project: OwnProject, db: Db):
    for field, value in body.model_dump(exclude_unset=True).items():
        setattr(project, field, value)
    db.commit()
    return project


@router.delete("/{project_id}", status_code=204)
def delete_project(project: OwnProject, db: Db):
    db.delete(project)
    db.commit()
