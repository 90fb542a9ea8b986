from fastapi import APIRouter, Depends, HTTPException
from sqlalchemy import select

from app.currency import convert
from app.dependencies import Db, Rates, require_admin
from app.models import Invoice, Project

router = APIRouter(prefix="/reports", tags=["reports"], dependencies=[Depends(require_admin)])


@router.get("/revenue")
def revenue(db: Db, rates: Rates, currency: str = "USD"):
    if currency not in rates:
        raise HTTPException(422, "Unknown currency")
    rows = db.execute(select(Invoice.total_cents, Project.currency).join(Project))
    return {"cents": sum(convert(cents, source, currency, rates) for cents, source in rows)}
