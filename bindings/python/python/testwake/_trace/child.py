"""Starts tracing in a child interpreter. `testwake.pth` calls this if the parent asked for it."""

import os

from testwake._trace.children import VARIABLE, Children
from testwake._trace.imports import Imports
from testwake._trace.inputs import Inputs
from testwake._trace.places import Places
from testwake._trace.reflection import Reflection
from testwake._trace.tracer import Tracer


def start() -> None:
    root, _, log = os.environ.pop(VARIABLE).rpartition("\n")
    tracer = Tracer(Places(root, in_child=True), {})
    try:
        tracer.places.scratch = (os.path.dirname(log),)
        inputs = Inputs(tracer)
        children = Children(tracer, inputs, lambda: os.path.dirname(log))
        for part in (inputs, Imports(tracer), Reflection(tracer), children):
            part.install()
        tracer.start()
        tracer.native.observe(lambda: children.become_child(log))
    except Exception:
        # With nothing in its log, the parent counts this process as unseen.
        tracer.stop()
