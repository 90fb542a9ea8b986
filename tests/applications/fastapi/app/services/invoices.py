from datetime import date

from sqlalchemy.orm import Session

from app import billing
from app.errors import ConflictError
from app.models import Invoice, Project


class InvoiceService:
    def __init__(self, db: Session, payment_days: int):
        self.db = db
        self.payment_days = payment_days

    def issue(self, project: Project, issued: date) -> Invoice:
        entries = [e for e in project.entries if e.invoice_id is None and e.day <= issued]
        if not entries:
            raise ConflictError("Nothing to invoice")
        invoice = Invoice(
            project_id=project.id,
            total_cents=sum(billing.charge(e.minutes, project.rate_cents) for e in entries),
            due=billing.due_date(issued, self.payment_days),
        )
        self.db.add(invoice)
        self.db.flush()
        for entry in entries:
            entry.invoice_id = invoice.id
        self.db.commit()
        return invoice
