# Each application's tests need its own environment; measure.py runs them in a copy.
collect_ignore = ["django", "fastapi"]
