"""`testwake run`, and `testwake ingest` of Bazel's reports."""

import json
import secrets
import shutil

from .test_changes import BAD_MUL, BASE

NOTHING = ["--test_tag_filters=absent", "--build_tests_only"]
RUNS = {
    "runs/run.sh": """\
        #!/bin/sh
        [ -z "$TEST_SHARD_STATUS_FILE" ] || touch "$TEST_SHARD_STATUS_FILE"
        echo "output of $1"
        case $1 in
        own | crashes)
            echo '<testsuite name="S" timestamp="1"><testcase name="runs/fails"/></testsuite>' \\
                > "$XML_OUTPUT_FILE"
            [ "$1" = own ] ;;
        second_shard_fails) [ "$TEST_SHARD_INDEX" = 0 ] ;;
        *) [ "$1" != fails ] ;;
        esac
    """,
    "runs/test.bzl": """
        def test(name, **rest):
            native.sh_test(name = name, srcs = ["run.sh"], args = [name], **rest)
    """,
}


def add_tests(workspace, text):
    workspace.write(RUNS | {"runs/BUILD": 'load(":test.bzl", "test")\n' + "\n".join(text)})


def run(workspace, *arguments, code, **variables):
    done = workspace.start("testwake", "run", "--json", *arguments, code=code, **variables)
    report = json.loads(done.stdout)
    outcomes = {}
    for result in report["results"]:
        outcomes.setdefault(result["id"].removeprefix("//runs:"), []).append(result["outcome"])
    return outcomes, report, done.stdout + done.stderr


def test_each_kind_of_result_has_its_label(workspace):
    add_tests(
        workspace,
        [
            'test("passes")',
            'test("fails", flaky = True)',
            'test("shards", shard_count = 2)',
            'test("second_shard_fails", shard_count = 2)',
            'test("repeats")',
            'test("filtered", tags = ["slow"])',
            'test("manual", tags = ["manual"])',
            'test("manual_in_suite", tags = ["manual"])',
            'test_suite(name = "suite", tests = [":manual_in_suite"])',
            'constraint_setting(name = "setting")',
            'constraint_value(name = "never", constraint_setting = ":setting")',
            'test("incompatible", target_compatible_with = [":never"])',
            'genrule(name = "broken", outs = ["out"], cmd = "false")',
            'test("unbuildable", data = [":out"])',
            'test("unanalysable", data = ["//lib:absent"])',
        ],
    )
    options = "--runs_per_test=repeats@2 --test_tag_filters=-slow --flaky_test_attempts=3"
    workspace.write({".bazelrc": ("try-import", f"test {options} --nokeep_going\ntry-import")})
    canary = secrets.token_hex()
    outcomes, report, console = run(workspace, "--files", "runs/run.sh", code=1, CANARY=canary)
    assert outcomes == {
        "passes": ["passed"],
        "fails": ["failed"],
        "shards": ["passed"],
        "second_shard_fails": ["failed"],
        "repeats": ["passed", "passed"],
        "manual_in_suite": ["passed"],
        "incompatible": ["skipped"],
        "unbuildable": ["failed"],
        "unanalysable": ["failed"],
    }
    assert (report["missing"], report["problems"]) == ([], [])
    assert report["left_out"] == ["//runs:filtered"]
    assert console.count("output of fails") == 1
    assert canary not in console
    state = [it for it in (workspace.root / ".testwake").rglob("*") if it.is_file()]
    assert state and not [it for it in state if canary.encode() in it.read_bytes()]


def test_a_failure_stays_due_and_no_result_is_cached(workspace):
    with workspace.calls() as calls:
        assert run(workspace, code=0)[0] == {}
    assert not [it for it in calls if it.startswith("test")]

    workspace.write({"macro/words.txt": "first"})
    outcomes = run(workspace, code=1)[0]
    assert outcomes == {"//macro:first_test": ["passed"], "//macro:second_test": ["failed"]}
    assert workspace.select()["tests"] == {"//macro:second_test"}
    assert "Executed 2 out of 2" in run(workspace, "--files", "macro/words.txt", code=1)[2]


def test_a_pass_counts_only_under_harmless_arguments(workspace):
    workspace.write({"glob/pear.txt": "a pear"})
    due = {"//glob:glob_test", "//glob:pear_test"}
    for argument in ["--test_filter=one", "--test_env=QUICK=1", "--test_output=streamed"]:
        assert "no pass is recorded" in run(workspace, "--", argument, code=0)[2]
        assert workspace.select()["tests"] == due
    outcomes, report, _ = run(workspace, "--", "--test_tag_filters=absent", code=0)
    assert (outcomes, set(report["left_out"])) == ({}, due)
    assert "leave out every test" in run(workspace, "--all", "--", *NOTHING, code=1)[2]
    run(workspace, "--", "--jobs", "2", "--test_output=all", code=0)
    assert workspace.select()["tests"] == set()


def test_a_pass_stands_on_a_bazelrc_that_the_manifest_names(workspace):
    add_tests(workspace, ['test("passes", tags = ["chosen"])'])
    options = workspace.top / "options.txt"
    options.write_text("test --test_env=QUICK=1")
    runner = {
        "program": ["bazel", f"--bazelrc={options}"],
        "args": ["--test_tag_filters=chosen", "--build_tests_only"],
    }
    workspace.write({"impacted_tests.json": json.dumps({"version": 1, "runner": runner})})
    workspace.forget()
    assert run(workspace, code=0)[0] == {"passes": ["passed"]}
    assert "//runs:passes" not in workspace.select()["tests"]
    options.write_text("")
    assert "//runs:passes" in workspace.select()["tests"]


def test_reports_are_known_by_their_place_or_their_names(workspace):
    names = ["passes", "fails", "own", "crashes"]
    add_tests(workspace, [*(f'test("{it}")' for it in names), 'test("shards", shard_count = 2)'])
    logs = workspace.root / "bazel-testlogs/runs"
    workspace.start("bazel", "test", "--nocache_test_results", "//runs:all", code=3)
    reports = [str(it) for name in [*names, "shards"] for it in (logs / name).rglob("test.xml")]
    reply = json.loads(workspace.start("testwake", "ingest", "--json", *reports).stdout)
    assert (reply["passed"], reply["failed"], reply["unmatched"]) == (3, 2, [])
    assert workspace.select()["tests"] == {"//runs:fails", "//runs:crashes"}

    copy = shutil.copy(logs / "shards/shard_2_of_2/test.xml", workspace.top / "artifact.xml")
    reply = json.loads(workspace.start("testwake", "ingest", "--json", copy).stdout)
    assert (reply["passed"], reply["unmatched"]) == (1, [])


def test_a_report_does_not_vouch_for_a_later_edit_to_a_build_file(workspace):
    workspace.start("bazel", "test", "--nocache_test_results", "//tests:mul_test")
    workspace.write({"lib/BUILD": BAD_MUL})
    workspace.start("testwake", "ingest", "bazel-testlogs/tests/mul_test/test.xml")
    assert "//tests:mul_test" in workspace.select()["tests"]


def test_the_gate_logs_all_output_and_no_variable(workspace):
    add_tests(workspace, ['test("passes")', 'test("fails", flaky = True)', 'test("long")'])
    quiet = "--test_output=summary --ui_event_filters=-stdout --max_test_output_bytes=9"
    revealing = "--subcommands --announce_rc --test_env=CANARY"
    workspace.write(
        {
            ".bazelrc": ("try-import", f"test {quiet} {revealing}\ntry-import"),
            "impacted_tests.json": '{"version": 1}',
        }
    )
    workspace.commit()
    workspace.write({"runs/run.sh": ("case", '[ "$1" != long ] || seq 200000\ncase')})
    canary = secrets.token_hex()
    workspace.start("testwake", "gate", *BASE, "--test-repetitions", "2", code=1, CANARY=canary)
    report = workspace.root / "quality-report"
    for attempt in ["attempt-1", "attempt-2"]:
        log = (report / attempt / "console.log").read_text()
        assert [log.count(f"output of {it}\n") for it in ["passes", "fails", "long"]] == [1, 1, 1]
        assert "\n200000\n" in log
    assert not [it for it in report.rglob("*.*") if it.is_file() and canary in it.read_text()]
