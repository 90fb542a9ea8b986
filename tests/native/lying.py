"""Starts a real runner, and then falsifies its report: `lying.py FAULT_FILE RUNNER ARGUMENT...`.

The file holds one of the faults of `stress.misbehaving` and a test's name, or nothing.
"""

import copy
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree


def in_place_of(fault: str, honest, passed, renamed, skipped) -> list:
    """The entries that stand for the victim's honest one."""
    lies = {"drop": [], "rename": [renamed], "repeat": [honest, passed], "skip": [skipped]}
    return lies.get(fault, [passed])


def falsify_ctest(report: Path, fault: str, victim: str) -> bool:
    """Like the two below, returns whether another test has failed."""
    tree = ElementTree.parse(report)
    suite = tree.getroot()

    def case(name: str, status: str) -> ElementTree.Element:
        return ElementTree.Element("testcase", name=name, classname=name, status=status)

    cases = suite.findall("testcase")
    for honest in [it for it in cases if it.get("name") == victim]:
        suite.remove(honest)
        lies = case(victim, "run"), case(f"{victim}-renamed", "run"), case(victim, "notrun")
        suite.extend(in_place_of(fault, honest, *lies))
    statuses = [it.get("status") for it in suite.findall("testcase")]
    counts = {"tests": len(statuses), "failures": statuses.count("fail")}
    suite.attrib |= {name: str(count) for name, count in counts.items()}
    tree.write(report)
    return any(it.get("status") == "fail" and it.get("name") != victim for it in cases)


def falsify_lines(report: Path, replace) -> list[dict]:
    """Returns the entries that `replace` left alone, by giving None."""
    entries = [json.loads(line) for line in report.read_text().splitlines()]
    replaced = [(it, replace(it)) for it in entries]
    told = [line for it, lies in replaced for line in ([it] if lies is None else lies)]
    report.write_text("".join(json.dumps(it) + "\n" for it in told))
    return [it for it, lies in replaced if lies is None]


def falsify_meson(report: Path, fault: str, victim: str) -> bool:
    def replace(honest: dict) -> list | None:
        if honest["name"].removeprefix("p:") != victim:
            return None
        passed = honest | {"result": "OK"}
        renamed = passed | {"name": honest["name"] + "-renamed"}
        return in_place_of(fault, honest, passed, renamed, honest | {"result": "SKIP"})

    return any(it["result"] != "OK" for it in falsify_lines(report, replace))


def falsify_bazel(report: Path, fault: str, victim: str) -> bool:
    statuses = {"testResult": "status", "testSummary": "overallStatus"}

    def replace(honest: dict) -> list | None:
        [(kind, subject)] = honest["id"].items()
        if kind not in statuses or not subject["label"].endswith(f":{victim}"):
            return None
        passed = honest | {kind: {statuses[kind]: "PASSED"}}
        renamed = copy.deepcopy(passed)
        renamed["id"][kind]["label"] += "-renamed"
        skipped = {"id": honest["id"], "aborted": {"reason": "SKIPPED"}}
        is_last_word = fault == "repeat" and kind == "testSummary"
        return [passed] if is_last_word else in_place_of(fault, honest, passed, renamed, skipped)

    summaries = [it["testSummary"] for it in falsify_lines(report, replace) if "testSummary" in it]
    return any(it["overallStatus"] != "PASSED" for it in summaries)


#: The option by which each runner is told where to report, and what it adds to that name.
RUNNERS = {
    "ctest": ("--output-junit", "", falsify_ctest),
    "meson": ("--logbase", ".json", falsify_meson),
    "bazel": ("--build_event_json_file", "", falsify_bazel),
}


def main(fault_file: str, *command: str) -> int:
    fault, _, victim = Path(fault_file).read_text().partition(" ")
    option, ending, falsify = RUNNERS[command[0]]
    words = [part for word in command for part in word.split("=", 1)]
    if not fault or option not in words:
        os.execvp(command[0], command)
    subprocess.run(command, check=False)
    has_other_failure = falsify(Path(words[words.index(option) + 1] + ending), fault, victim)
    if fault == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return 3 if has_other_failure or fault == "exit" else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
