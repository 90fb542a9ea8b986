from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from app.config import get_settings
from app.currency import load_rates
from app.database import Base, engine
from app.errors import AppError
from app.routers import auth, entries, invoices, projects, reports


@asynccontextmanager
async def lifespan(app: FastAPI):
    Base.metadata.create_all(engine)
    app.state.rates = load_rates()
    yield
    engine.dispose()


app = FastAPI(title=get_settings().app_name, version="1.4.0", lifespan=lifespan)
app.include_router(auth.router)
app.include_router(projects.router)
app.include_router(entries.router)
app.include_router(invoices.router)
app.include_router(reports.router)


@app.middleware("http")
async def forbid_caching(request: Request, call_next):
    response = await call_next(request)
    response.headers["Cache-Control"] = "no-store"
    return response


@app.exception_handler(AppError)
async def handle_app_error(request: Request, error: AppError):
    return JSONResponse({"detail": str(error)}, error.status_code)


@app.get("/health")
async def health():
    return {"status": "ok"}
