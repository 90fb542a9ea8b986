use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use testwake_watch::{Action, Address, Loss, Options, Service};

use crate::{Project, alone, losses};

#[test]
fn every_kind_of_use_is_reported_in_order() {
    let project = Project::new("mkdir dir; echo x >data; echo x >log");
    let report = project.watch(
        "cat data; test -e absent || ls dir; echo >new; echo >>log; echo >data
        mv new dir/moved; rm log; ln data second; cat gone/deep || :",
    );
    project.expect(
        &report,
        &[
            "Read(data)",
            "LookedFor { path: absent, found: None }",
            "Listed(dir)",
            "Created(new)",
            "Wrote { path: log, truncated: false }",
            "Wrote { path: data, truncated: true }",
            "Renamed { from: new, to: dir/moved }",
            "Removed(log)",
            "Created(second)",
            "LookedFor { path: gone/deep, found: None }",
        ],
    );
}

#[test]
fn links_are_reported_with_their_targets_even_from_an_ignored_folder() {
    let project = Project::new(
        "mkdir -p vendor src/deep; touch src/a src/b src/c src/d vendor/own
        ln -s src/a link; ln -s ../src vendor/package; ln -s src/deep deep; ln -s loop loop",
    );
    let mut options = project.options();
    options.ignore.push(project.root.join("vendor"));
    let script = "cat link vendor/own vendor/package/b deep/../c /proc/self/cwd/src/d; cat loop";
    let (_, report) = project.run(script, &options);
    project.expect(&report, &["Followed(link)", "Read(src/a)", "Followed(deep)", "Followed(loop)"]);
    assert_eq!(
        project.reads(&report),
        ["Read(src/a)", "Read(src/b)", "Read(src/c)", "Read(src/d)"]
    );
}

#[test]
fn an_ignored_path_counts_once_it_leads_into_the_project() {
    let project = Project::new("mkdir vendor; touch a b vendor/own vendor/other");
    let mut options = project.options();
    options.ignore.push(project.root.join("vendor"));
    let script = "cat /dev/stdin <vendor/other; exec 0>>b; cat /dev/stdin
        cat $PWD/vendor/own; ln -sf ../a vendor/own; cat $PWD/vendor/own";
    assert_eq!(project.reads(&project.run(script, &options).1), ["Read(b)", "Read(a)"]);
}

#[test]
fn a_static_program_with_no_environment_is_seen_however_it_names_a_file() {
    let project = Project::new(r"mkdir dir; cd dir; touch a b c d e $(printf '\377')");
    project.compile(
        "-static",
        r#"void *in_thread(void *path) { open(path, O_RDONLY); }
        int main() {
            int dir = open("dir", O_PATH); char path[99]; struct stat status; pthread_t thread;
            for (int i = 0; i < 3; i++) fstat(openat(dir, "a", O_RDONLY), &status);
            sprintf(path, "/dev/fd/%d/b", dir); open(path, O_RDONLY);
            struct open_how how = { .resolve = RESOLVE_IN_ROOT };
            syscall(SYS_openat2, dir, "/../c", &how, sizeof how);
            fchdir(dir); open("\377", O_RDONLY); syscall(SYS_statx, 0, 0, 0, 0, 0);
            pthread_create(&thread, 0, in_thread, "d"); pthread_join(thread, 0);
            char *cat[] = { "cat", "e", 0 }; pid_t child;
            posix_spawn(&child, "/bin/cat", 0, 0, cat, 0); wait(0);
        }"#,
    );
    let report = project.watch("env -i ./program");
    project.expect(&report, &["Executed(program)"]);
    let reads = ["a", "b", "c", r"\xFF", "d", "e"].map(|name| format!("Read(dir/{name})"));
    assert_eq!(project.reads(&report), reads);
    assert!(!project.lines(&report).iter().any(|line| line.contains("path: dir/a")));
}

#[test]
fn interpreters_count_as_executed() {
    let project =
        Project::new("cp /bin/sh shell; echo \"#! $PWD/shell -e\" >script; chmod +x script");
    let (_, report) = project.run("./script", &Options::default());
    let lines = project.lines(&report);
    let script = lines.iter().position(|line| line == "Executed(script)").unwrap();
    assert_eq!(lines[script + 1], "Executed(shell)");
    assert!(
        lines[script..].iter().any(|line| line.starts_with("Executed(/") && line.contains("/ld-"))
    );
}

#[test]
fn a_connection_says_who_started_the_service() {
    let project = Project::new(":");
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let _outside_unix = UnixListener::bind(project.root.join("outside")).unwrap();
    project.compile(
        "",
        r#"void use(int family, int type, void *address, socklen_t length, int serve) {
            int server = socket(family, type, 0), client = socket(family, type, 0);
            if (serve) { bind(server, address, length); getsockname(server, address, &length); }
            if (serve == 1) listen(server, 1);
            if (type == SOCK_DGRAM) sendto(client, "x", 1, 0, address, length);
            else connect(client, address, length);
        }
        int main(int count, char **arguments) {
            struct sockaddr_in ip = { AF_INET, 0, htonl(INADDR_LOOPBACK) };
            use(AF_INET, SOCK_STREAM, &ip, sizeof ip, 1);
            ip.sin_port = 0; use(AF_INET, SOCK_DGRAM, &ip, sizeof ip, 1);
            ip.sin_port = 0; use(AF_INET, SOCK_STREAM, &ip, sizeof ip, 2);
            ip.sin_port = htons(atoi(arguments[1])); use(AF_INET, SOCK_STREAM, &ip, sizeof ip, 0);
            struct sockaddr_un own = { AF_UNIX, "own" }, other = { AF_UNIX, "outside" };
            use(AF_UNIX, SOCK_STREAM, &own, 20, 1); use(AF_UNIX, SOCK_STREAM, &other, 20, 0);
            struct sockaddr_un hidden = { AF_UNIX }; sprintf(hidden.sun_path + 1, "watch %d", getpid());
            use(AF_UNIX, SOCK_STREAM, &hidden, 20, 1);
        }"#,
    );
    let report = project.watch(&format!("./program {}", outside.local_addr().unwrap().port()));
    let connections = report.events.iter().filter_map(|event| match &event.action {
        Action::Connected { address, service } => Some((address, *service)),
        _ => None,
    });
    let (addresses, services): (Vec<_>, Vec<_>) = connections.unzip();
    let run = Service::Run(report.events.last().unwrap().process);
    assert_eq!(services, [run, run, Service::Nobody, Service::Outside, run, Service::Outside, run]);
    assert_eq!(*addresses[3], Address::Ip(outside.local_addr().unwrap()));
    assert_eq!(*addresses[4], Address::Unix(project.root.join("own")));
}

#[test]
fn io_uring_loses_the_claim_only_if_it_could_name_a_file() {
    let project = Project::new(":");
    project.compile(
        "",
        r#"int main(int count, char **arguments) {
            struct io_uring_params ring = {0}; int fd = syscall(SYS_io_uring_setup, 1, &ring);
            if (fd < 0) return 77;
            char *queue = mmap(0, 4096, 3, MAP_SHARED, fd, IORING_OFF_SQ_RING);
            struct io_uring_sqe *request = mmap(0, 64, 3, MAP_SHARED, fd, IORING_OFF_SQES);
            request->opcode = count > 1 ? IORING_OP_OPENAT : IORING_OP_EPOLL_CTL;
            *(unsigned *)(queue + ring.sq_off.tail) = 1;
            return syscall(SYS_io_uring_enter, fd, 1, 0, 0, 0, 0) != 1;
        }"#,
    );
    let (output, report) = project.run("./program", &project.options());
    assert_eq!(losses(&report), []);
    // Containers often have no io_uring.
    if output.status.code() != Some(77) {
        assert_eq!(losses(&project.watch("./program open")), [Loss::IoUring]);
    }
}

#[test]
fn what_cannot_be_seen_is_lost_with_its_reason() {
    if !alone("", true) {
        return;
    }
    let mut cases = vec![
        ("prctl(PR_SET_DUMPABLE, 0); return open(\"program.c\", 0) < 0;", Loss::Unreadable),
        ("chroot(\".\");", Loss::Mounts),
        ("syscall(999);", Loss::UnknownCall(999)),
    ];
    if cfg!(target_arch = "x86_64") {
        cases.push(("syscall(0x40000000 | SYS_getpid);", Loss::OtherAbi));
        cases.push((
            r#"int call = 5; asm volatile("int $0x80" : "+a"(call) : "b"(0));"#,
            Loss::OtherAbi,
        ));
    }
    let project = Project::new(":");
    for (body, loss) in cases {
        project.compile("", &format!("int main() {{ {body} }}"));
        assert_eq!(losses(&project.watch("./program")), [loss]);
    }
}
