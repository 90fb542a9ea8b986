"""Runs make targets as the tests of this repository's gate: run_suites.py JUNIT_FILE TARGET..."""

import subprocess
import sys
import time
import xml.etree.ElementTree as ET


def main(report: str, *targets: str) -> int:
    suite = ET.Element("testsuite", name="make")
    for target in targets:
        start = time.monotonic()
        status = subprocess.run(["make", target], check=False).returncode
        case = ET.SubElement(suite, "testcase", name=target, time=f"{time.monotonic() - start:.3f}")
        if status:
            ET.SubElement(case, "failure", message=f"make exited with status {status}")
    ET.ElementTree(suite).write(report, encoding="utf-8", xml_declaration=True)
    return int(suite.find("testcase/failure") is not None)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
