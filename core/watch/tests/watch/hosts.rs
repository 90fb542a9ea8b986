use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc;

use rustix::process::{WaitOptions, getpid, set_child_subreaper, wait};
use testwake_watch::{Loss, Options, Unavailable, attach, set_scope, set_thread_scope, spawn};

use crate::{Project, alone, losses};

fn read(project: &Project, name: &str) {
    fs::read(project.root.join(name)).unwrap();
}

#[test]
fn threads_have_scopes_and_mutes_of_their_own() {
    if !alone("", true) {
        return;
    }
    let project = &Project::new("touch a b c d e f");
    assert!(!set_scope("unheard"));
    std::thread::scope(|threads| {
        let (go, started) = mpsc::channel();
        let earlier = threads.spawn(move || {
            started.recv().unwrap();
            read(project, "a");
            set_thread_scope("worker");
            read(project, "b");
            let mut child =
                project.shell("read line; cat c").stdin(Stdio::piped()).spawn().unwrap();
            set_thread_scope("");
            writeln!(child.stdin.take().unwrap()).unwrap();
            child.wait().unwrap();
        });
        let watch = attach(&project.options()).unwrap();
        assert!(set_scope("test"));
        let mute = watch.mute();
        read(project, "d");
        go.send(()).unwrap();
        earlier.join().unwrap();
        project.shell("cat e").status().unwrap();
        drop(mute);
        let expected = ["test: Read(a)", "worker: Read(b)", "worker: Read(c)", "test: Read(e)"];
        assert_eq!(project.reads(&watch.collect()), expected);
        read(project, "f");
        assert_eq!(project.reads(&watch.collect()), ["test: Read(f)"]);
    });
}

#[test]
fn an_inner_watch_gets_its_subtree_and_hides_nothing_from_the_outer() {
    if !alone("", true) {
        return;
    }
    let project = Project::new("touch a b c d e");
    let outer = attach(&project.options()).unwrap();
    set_scope("outer");

    let (mut child, command) = spawn(project.shell("cat a"), &project.options()).unwrap();
    child.wait().unwrap();
    read(&project, "b");
    assert_eq!(project.reads(&command.unwrap().collect()), ["Read(a)"]);

    let inner = attach(&project.options()).unwrap();
    set_scope("inner");
    read(&project, "c");
    let _mute = inner.mute();
    read(&project, "d");
    assert_eq!(project.reads(&inner.collect()), ["inner: Read(c)"]);
    drop(inner);

    read(&project, "e");
    let expected = ["Read(a)", "Read(b)", "inner: Read(c)", "inner: Read(d)", "Read(e)"];
    assert_eq!(project.reads(&outer.collect()), expected.map(|line| format!("outer: {line}")));
}

#[test]
fn the_listener_is_no_child_and_holds_no_lock() {
    if !alone("", false) {
        return;
    }
    let project = Project::new("touch lock");
    let lock = fs::File::open(project.root.join("lock")).unwrap();
    lock.lock().unwrap();
    set_child_subreaper(Some(getpid())).unwrap();
    let _watch = attach(&project.options()).unwrap();
    assert_eq!(wait(WaitOptions::NOHANG).err(), Some(rustix::io::Errno::CHILD));
    drop(lock);
    fs::File::open(project.root.join("lock")).unwrap().try_lock().unwrap();
}

/// Runs the test again under a filter that gives `call` this verdict, as a container might.
fn under_filter(call: &str, verdict: &str, flags: &str) -> bool {
    if std::env::var_os("TEST_IS_ALONE").is_some() {
        return true;
    }
    let project = Project::new(":");
    project.compile(
        "",
        &format!(
            "int main(int count, char **arguments) {{
                struct sock_filter code[] = {{
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_{call}, 0, 1),
                    BPF_STMT(BPF_RET, SECCOMP_RET_{verdict}), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) }};
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                dup(syscall(SYS_seccomp, 1, {flags}, &(struct sock_fprog) {{ 4, code }}));
                execv(arguments[1], arguments + 1);
            }}"
        ),
    );
    alone(project.root.join("program").to_str().unwrap(), false)
}

#[test]
fn under_another_listener_the_command_runs_unwatched() {
    if under_filter("acct", "USER_NOTIF", "SECCOMP_FILTER_FLAG_NEW_LISTENER") {
        assert_eq!(attach(&Options::default()).err(), Some(Unavailable::OtherListener));
        let project = Project::new(":");
        let (mut child, watch) = spawn(project.shell("exit 3"), &Options::default()).unwrap();
        assert_eq!(watch.err(), Some(Unavailable::OtherListener));
        assert_eq!(child.wait().unwrap().code(), Some(3));
    }
}

#[test]
fn a_container_that_kills_for_seccomp_does_not_kill_the_host() {
    if under_filter("seccomp", "KILL_PROCESS", "0") {
        assert!(matches!(attach(&Options::default()).err(), Some(Unavailable::Refused { .. })));
    }
}

#[test]
fn memory_is_read_through_the_host_where_the_listener_may_not() {
    if under_filter("process_vm_readv", "ERRNO | EPERM", "0") {
        let project = Project::new("touch a b");
        let watch = attach(&project.options()).unwrap();
        read(&project, "a");
        project.shell("cat b; :").status().unwrap();
        project.expect(&watch.collect(), &["Read(a)", "Read(b)"]);
        let mut threads = fs::read_dir("/proc/self/task").unwrap().flatten();
        assert!(
            threads
                .any(|thread| fs::read(thread.path().join("comm")).unwrap() == b"testwake-watch\n")
        );
    }
}

#[test]
fn a_host_outlives_its_listener() {
    if !alone("", false) {
        return;
    }
    let project = Project::new("touch a");
    let watch = attach(&project.options()).unwrap();
    project.compile("", crate::outcomes::LISTENER_PID);
    assert!(project.shell("kill -9 $(./program)").status().unwrap().success());
    read(&project, "a");
    assert_eq!(losses(&watch.collect()), [Loss::ListenerDied]);
    assert_eq!(attach(&project.options()).err(), Some(Unavailable::OuterWatcher));
}
