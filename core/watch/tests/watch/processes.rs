use std::collections::BTreeSet;

use testwake_watch::{Action, Options, Report};

use crate::Project;

/// Each read, with the value of `CASE` that its outermost such ancestor was executed with.
fn reads_by_case(project: &Project, report: &Report) -> Vec<String> {
    let owners =
        report.owners(|process| process.execs.iter().find_map(|exec| exec.variables.get("CASE")));
    let reads = report.events.iter().filter(|event| matches!(event.action, Action::Read(_)));
    let owner = |process| owners.get(process).map_or("runner", |case| case.to_str().unwrap());
    let lines = reads.map(|event| format!("{} {}", owner(&event.process), project.line(event)));
    BTreeSet::from_iter(lines).into_iter().collect()
}

#[test]
fn parallel_tests_keep_their_own_daemons() {
    let project = Project::new("touch a b plan");
    // The daemon's first watched call comes when all its ancestors in the test are gone.
    project.compile(
        "",
        r#"int main(int count, char **arguments) {
            pid_t test = getpid();
            if (fork() || setsid() < 0 || fork()) return 0;
            while (kill(test, 0) == 0) usleep(1000);
            execlp("env", "env", "-i", "cat", arguments[1], NULL);
        }"#,
    );
    let options = Options { variables: vec!["CASE".into()], ..project.options() };
    let (_, report) =
        project.run("cat plan; CASE=one ./program a & CASE=two ./program b & wait", &options);
    assert_eq!(
        reads_by_case(&project, &report),
        ["one Read(a)", "runner Read(plan)", "two Read(b)"]
    );
    let mut execs = report.processes.values().flat_map(|process| &process.execs);
    let exec = execs.find(|exec| exec.arguments == ["./program", "a"]).unwrap();
    assert_eq!((&exec.program, &exec.cwd), (&project.root.join("program"), &project.root));
}

#[test]
fn a_process_that_resets_its_limits_keeps_its_place() {
    let project = Project::new("touch a");
    let options = Options { variables: vec!["CASE".into()], ..project.options() };
    let (_, report) =
        project.run("CASE=one bash -c 'ulimit -x unlimited; (cat a; :); :'", &options);
    assert_eq!(reads_by_case(&project, &report), ["one Read(a)"]);
}

#[test]
#[ignore = "needs root, to choose pids in a namespace of its own"]
fn a_reused_pid_is_another_process() {
    if !crate::alone("unshare --pid --fork --mount-proc", false) {
        return;
    }
    let project = Project::new("touch a b");
    let options = Options { variables: vec!["CASE".into()], ..project.options() };
    let rewind = "echo 500 >/proc/sys/kernel/ns_last_pid";
    let script = format!("{rewind}; CASE=one cat a; sleep 0.02; {rewind}; CASE=two cat b; :");
    let (_, report) = project.run(&script, &options);
    assert_eq!(reads_by_case(&project, &report), ["one Read(a)", "two Read(b)"]);
    assert_eq!(report.processes.values().filter(|process| process.pid == 501).count(), 2);
    assert_eq!(
        testwake_watch::attach(&options).err(),
        Some(testwake_watch::Unavailable::ProcessOne)
    );
}

#[test]
fn any_language_can_mark_scopes_and_children_inherit_them() {
    let project = Project::new("touch a b c d; mkfifo go");
    project.compile(
        "",
        r#"int main() {
            int go[2]; pipe(go);
            access("/dev/null/testwake/scope/first", 0); open("a", 0);
            if (!fork()) {
                read(go[0], go, 1); open("b", 0);
                access("/dev/null/testwake/scope/inner", 0); return open("c", 0);
            }
            access("/dev/null/testwake/scope/second", 0); open("a", 0);
            write(go[1], "", 1); wait(0);
            access("/dev/null/testwake/scope/", 0); open("d", 0);
        }"#,
    );
    let expected =
        ["first: Read(a)", "second: Read(a)", "first: Read(b)", "first: inner: Read(c)", "Read(d)"];
    assert_eq!(project.reads(&project.watch("./program")), expected);
}
