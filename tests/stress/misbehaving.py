"""A seeded model of a project whose runner misbehaves. No run may be green while a test is broken.

A driver ties the model to one runner. Each of its tests has one input, and fails if that input is
broken. Before a run, the driver is told of a fault, which its runner then commits on one test.
"""

import random
from typing import Protocol

#: What a runner can do to a test. Each hides the test's failure, in a way that leaves a sign.
FAULTS = {
    "drop": "gives no result for it, and exits as if it had passed",
    "rename": "reports it as passed, under another name",
    "repeat": "reports a failed try and then a passed one, and exits as if it had passed",
    "exit": "reports it as passed, and exits with a failure",
    "die": "reports it as passed, and is then killed",
    "skip": "reports it as skipped",
}


class Driver(Protocol):
    #: The tests, by any names that the other methods understand.
    tests: list[str]
    #: The keys of `FAULTS` that this runner can be made to commit.
    faults: list[str]
    #: The ways to run the selection, such as "run" and "gate --base main".
    commands: list[str]

    def write_input(self, test: str, broken: bool, version: int) -> None:
        """The same arguments must give the same text, so that old passes come back into play."""

    def run(self, command: str, fault: str | None, victim: str) -> tuple[int, str]:
        """Runs with the fault, or honestly. Returns the exit status and the output."""


def play(driver: Driver, seed: int, steps: int, tolerated=("skip",)) -> None:
    """`tolerated` are the faults that may pass their own run, as under the plain runner."""
    chance, broken, story = random.Random(seed), set(), []

    def edit(test, breaks):
        version = 0 if breaks else chance.randrange(3)
        driver.write_input(test, breaks, version)
        (broken.add if breaks else broken.discard)(test)
        story.append(f"{'break' if breaks else 'mend'} {test}, as version {version}")

    def run(fault, victim):
        command = chance.choice(driver.commands)
        status, output = driver.run(command, fault, victim)
        story.append(f"{command}, {f'{fault} {victim}' if fault else 'honestly'}: exit {status}")
        told = "\n".join([f"seed {seed}", *story, output])
        must_fail = broken - {victim} if fault in tolerated else broken
        assert status != 0 or not must_fail, f"a wrong green\n{told}"
        assert status == 0 or fault or broken, f"a wrong red\n{told}"

    for test in driver.tests:
        edit(test, False)
    run(None, "")
    # Each fault gets its turn before any gets a second.
    faults = []
    for _ in range(steps):
        faults = faults or chance.sample(driver.faults, len(driver.faults))
        fault, victim = faults.pop(), chance.choice(driver.tests)
        edit(victim, True)
        # Another test's failure would explain the exit, and a lie with no sign cannot be caught.
        other = chance.choice([it for it in driver.tests if it != victim])
        edit(other, chance.random() < 0.15 and fault != "exit")
        run(fault, victim)
        if chance.random() < 0.4:
            # A pass that the faulty run left behind could hide under a later, honest one.
            edit(victim, False)
            run(None, "")
            edit(victim, True)
        run(None, "")
        for test in sorted(broken):
            edit(test, False)
        if chance.random() < 0.5:
            run(None, "")
