import os

os.environ["TIMESHEETS_DATABASE_URL"] = "sqlite://"
os.environ["TIMESHEETS_PASSWORD_ROUNDS"] = "1"
