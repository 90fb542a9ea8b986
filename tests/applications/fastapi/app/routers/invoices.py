from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, Depends

from app.dependencies import Config, Db, OwnProject
from app.schemas import InvoiceCreate, InvoiceOut
from app.services.invoices import InvoiceService
from app.services.mail import Mailer, get_mailer

router = APIRouter(prefix="/projects/{project_id}/invoices", tags=["invoices"])


@router.post("", response_model=InvoiceOut, status_code=201)
def create_invoice(
    body: InvoiceCreate,
    project: OwnProject,
    db: Db,
    settings: Config,
    tasks: BackgroundTasks,
    mailer: Annotated[Mailer, Depends(get_mailer)],
):
    invoice = InvoiceService(db, settings.payment_days).issue(project, body.issued)
    tasks.add_task(mailer.send, project.owner.email, f"Invoice {invoice.number}")
    return invoice
