use std::fs;
use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process_group};
use testwake_watch::{Action, Disturbance, Loss, spawn};

use crate::{Project, alone, eventually, losses};

/// Prints the pid of the listener above it, from the greeting of a nested watch.
pub const LISTENER_PID: &str = r#"int main() {
    long pid = syscall(SYS_faccessat, -0x7e57, "", 0, 0L, 1L);
    return pid <= 1 || printf("%ld\n", pid) < 0;
}"#;

/// Shell code that writes the pids of the listener and its guard to files.
const FIND_WATCHERS: &str = "./program >listener; cut -d' ' -f4 /proc/$(cat listener)/stat >guard
    grep -qx testwake-watch /proc/$(cat guard)/comm";

fn has_exited(project: &Project, pid_file: &str) -> bool {
    let pid = fs::read_to_string(project.root.join(pid_file)).unwrap();
    fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .map_or(true, |stat| stat.contains(") Z "))
}

#[test]
fn the_listener_stays_for_a_daemon_and_no_longer() {
    let project = Project::new("mkfifo go; echo text >data");
    project.compile("", LISTENER_PID);
    project
        .watch(&format!("{FIND_WATCHERS}; setsid sh -c 'cat go; cp data copy' >/dev/null 2>&1 &"));
    assert!(!has_exited(&project, "listener"));
    fs::write(project.root.join("go"), "").unwrap();
    eventually(|| has_exited(&project, "listener") && has_exited(&project, "guard"));
    assert_eq!(fs::read(project.root.join("copy")).unwrap(), b"text\n");
}

#[test]
fn ctrl_c_reaches_the_test_and_not_the_listener() {
    // A job that a shell starts in the background ignores SIGINT, and so would its children.
    if !alone("env --default-signal=INT setsid -w", false) {
        return;
    }
    let project = Project::new("touch a");
    project.compile("", LISTENER_PID);
    let mut command = project.shell(&format!(
        "{FIND_WATCHERS}; kill -INT $(cat listener guard); kill -TERM $(cat listener guard)
        cut -d' ' -f6 /proc/$(cat listener)/stat >session
        trap 'cat a; exit' INT; : >ready; while :; do sleep 0.01 || :; done"
    ));
    command.process_group(0);
    let (mut child, watch) = spawn(command, &project.options()).unwrap();
    eventually(|| project.root.join("ready").exists());
    kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait().unwrap();
    project.expect(&watch.unwrap().collect(), &["Read(a)"]);
    let session = fs::read_to_string(project.root.join("session")).unwrap();
    assert_ne!(session.trim(), rustix::process::getsid(None).unwrap().as_raw_pid().to_string());
}

#[test]
fn a_killed_listener_fails_no_call_and_drops_the_claim() {
    let project = Project::new(":");
    // Three threads keep a call in flight while each listener in turn is killed.
    project.compile(
        "",
        r#"volatile int done;
        void *look(void *_) { while (!done) if (access("program", 0)) exit(1); }
        int main() {
            char path[99]; int guard, listener = syscall(SYS_faccessat, -0x7e57, "", 0, 0L, 1L);
            if (listener <= 1) return 3;
            sprintf(path, "/proc/%d/stat", listener); fscanf(fopen(path, "r"), "%*d %*s %*c %d", &guard);
            sprintf(path, "/proc/%d/task/%d/children", guard, guard);
            pthread_t threads[3];
            for (int i = 0; i < 3; i++) pthread_create(threads + i, 0, look, 0);
            for (int i = 0; i < 20; i++) {
                usleep(2000); kill(listener, SIGKILL);
                while (kill(listener, 0) == 0) usleep(100);
                if (fscanf(fopen(path, "r"), "%d", &listener) != 1) return 2;
            }
            done = 1;
            for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
        }"#,
    );
    assert_eq!(losses(&project.watch("./program")), [Loss::ListenerDied]);
}

#[test]
fn a_killed_guard_or_stopped_listener_loses_nothing() {
    let project = Project::new("touch a");
    project.compile("", LISTENER_PID);
    let script = format!(
        "{FIND_WATCHERS}; kill -9 $(cat guard); until [ $(./program) != $(cat listener) ]; do :; done
        kill -STOP $(./program); cat a"
    );
    project.expect(&project.watch(&script), &["Read(a)"]);
}

#[test]
fn every_call_that_a_signal_fails_is_counted() {
    let project = Project::new(":");
    project.compile(
        "",
        r#"void tick(int signal) {}
        int main() {
            sigaction(SIGALRM, &(struct sigaction) { .sa_handler = tick }, 0);
            setitimer(ITIMER_REAL, &(struct itimerval) { { 0, 200 }, { 0, 200 } }, 0);
            int failed = 0;
            for (int i = 0; i < 5000; i++) failed += access(".", 0) != 0;
            signal(SIGALRM, SIG_IGN); printf("%d", failed);
        }"#,
    );
    let (output, report) = project.run("./program", &project.options());
    let failed: u64 = String::from_utf8(output.stdout).unwrap().parse().unwrap();
    assert!(report.interrupted >= failed, "{} of {failed}", report.interrupted);
}

#[test]
fn a_setuid_program_is_reported_to_an_ordinary_user() {
    if !alone("", true) {
        return;
    }
    let project = Project::new("cp /bin/true own; chmod u+s own");
    assert_eq!(
        project.lines(&project.watch("./own")).iter().find(|line| line.contains("Disturbed")),
        None
    );
    let su = fs::canonicalize("/bin/su").unwrap();
    let disturbed = Action::Disturbed(Disturbance::Privileged(su));
    assert!(
        project.watch("/bin/su --version").events.iter().any(|event| event.action == disturbed)
    );
}

#[test]
fn a_filter_of_the_programs_own_works_and_a_listener_is_reported() {
    let project = Project::new("touch a");
    project.compile(
        "",
        r#"int main(int count, char **arguments) {
            struct sock_filter allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
            int flags = count > 1 ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            return syscall(SYS_seccomp, 1, flags, &(struct sock_fprog) { 1, &allow }) || open("a", 0) < 0;
        }"#,
    );
    let report = project.watch("./program");
    project.expect(&report, &["Read(a)"]);
    assert!(!project.lines(&report).contains(&"Disturbed(Seccomp)".into()));
    project.expect(&project.run("./program listen", &project.options()).1, &["Disturbed(Seccomp)"]);
}

#[test]
#[ignore = "needs gdb, strace, valgrind and the sanitizers' libraries"]
fn sanitizers_and_debuggers_find_what_they_find_unwatched() {
    let project = Project::new("touch a");
    let source = r#"int shared; void *race(void *_) { shared++; malloc(7); }
        int main() {
            pthread_t thread; open("a", 0);
            pthread_create(&thread, 0, race, 0); usleep(9999); shared++; pthread_join(thread, 0);
        }"#;
    for (flags, tool, finding) in [
        ("-fsanitize=address", "", "7 byte(s) leaked"),
        ("-fsanitize=leak", "", "7 byte(s) leaked"),
        ("-fsanitize=thread", "setarch -R", "data race"),
        (
            "-g",
            "gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'b race' -ex r -ex c",
            "Breakpoint 1, race",
        ),
        ("", "strace -f", "\"a\", O_RDONLY)"),
        ("", "env -u DEBUGINFOD_URLS valgrind", "definitely lost: 7 bytes"),
    ] {
        project.compile(flags, source);
        let script = format!("{tool} ./program 2>&1");
        let (output, report) = project.run(&script, &project.options());
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(text.contains(finding), "{flags} {tool}: {text}");
        assert_eq!(output.status, project.shell(&script).output().unwrap().status);
        project.expect(&report, &["Read(a)"]);
    }
}
