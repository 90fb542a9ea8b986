from datetime import date

from fastapi import APIRouter

from app.dependencies import Db, OwnProject
from app.errors import ConflictError
from app.models import Entry
from app.schemas import EntryCreate, EntryOut

router = APIRouter(prefix="/projects/{project_id}/entries", tags=["entries"])


@router.get("", response_model=list[EntryOut])
def list_entries(project: OwnProject, since: date = date.min):
    return sorted((e for e in project.entries if e.day >= since), key=lambda e: e.day)


@router.post("", response_model=EntryOut, status_code=201)
def create_entry(body: EntryCreate, project: OwnProject, db: Db):
    if project.archived:
        raise ConflictError("The project is archived")
    entry = Entry(**body.model_dump())
    project.entries.append(entry)
    db.commit()
    return entry
