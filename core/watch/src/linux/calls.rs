//! The system calls that the filter stops, and what their arguments mean. Numbers in a shape are the
//! positions of arguments.

/// Where a call has a path, and the folder that it is relative to.
#[derive(Clone, Copy)]
pub struct PathAt {
    pub folder: Option<usize>,
    pub path: usize,
}

/// Whether a link at the end of the path is followed.
#[derive(Clone, Copy)]
pub enum Follow {
    Yes,
    No,
    /// Unless this argument has `AT_SYMLINK_NOFOLLOW`.
    ByFlags(usize),
}

#[derive(Clone, Copy)]
pub enum Shape {
    Open {
        at: PathAt,
        flags: usize,
    },
    #[cfg(target_arch = "x86_64")]
    Creat,
    OpenHow,
    Look(PathAt, Follow),
    /// A lookup that also carries scope marks and requests.
    Access(PathAt, Follow),
    List,
    Exec {
        at: PathAt,
        follow: Follow,
    },
    Change(PathAt, Follow),
    Create(PathAt),
    Remove(PathAt),
    Rename {
        from: PathAt,
        to: PathAt,
        flags: Option<usize>,
    },
    Link {
        from: PathAt,
        to: PathAt,
        flags: Option<usize>,
    },
    Bind,
    Listen,
    Connect {
        address: usize,
    },
    SendMessage,
    SendMessages,
    RingSetup,
    RingEnter,
    Mounts,
    Seccomp,
    Prctl,
    Opaque,
}

pub struct Call {
    pub number: i64,
    pub name: &'static str,
    pub shape: Shape,
}

#[cfg(target_arch = "x86_64")]
pub const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
pub const ARCHITECTURE: u32 = 0xc000_00b7;

/// `file_setattr`, of Linux 6.17. A later call might name a file, so it loses the claim.
pub const LAST_KNOWN: u32 = 469;

/// Calls of the 32-bit ABI that name no file, and that a signal must not fail: restart, exit, fork,
/// read, write, close, brk, wait4, sigreturn, clone, rt_sigreturn, vfork, mmap2, futex, exit_group.
pub const HARMLESS_32_BIT: [u32; 15] = {
    let exit_group = if cfg!(target_arch = "x86_64") { 252 } else { 248 };
    [0, 1, 2, 3, 4, 6, 45, 114, 119, 120, 173, 190, 192, 240, exit_group]
};

const fn cwd(path: usize) -> PathAt {
    PathAt { folder: None, path }
}

const fn at(folder: usize) -> PathAt {
    PathAt { folder: Some(folder), path: folder + 1 }
}

const fn call(number: i64, name: &'static str, shape: Shape) -> Call {
    Call { number, name, shape }
}

/// For calls that `libc` does not name on every target.
const fn numbered(x86_64: i64, aarch64: i64) -> i64 {
    if cfg!(target_arch = "x86_64") { x86_64 } else { aarch64 }
}

use Follow::{ByFlags, No, Yes};
use Shape::*;

#[rustfmt::skip]
const COMMON: &[Call] = &[
    call(libc::SYS_openat, "openat", Open { at: at(0), flags: 2 }),
    call(libc::SYS_newfstatat, "newfstatat", Look(at(0), ByFlags(3))),
    call(libc::SYS_statx, "statx", Look(at(0), ByFlags(2))),
    call(libc::SYS_faccessat, "faccessat", Access(at(0), Yes)),
    call(libc::SYS_faccessat2, "faccessat2", Access(at(0), ByFlags(3))),
    call(libc::SYS_readlinkat, "readlinkat", Look(at(0), No)),
    call(libc::SYS_getdents64, "getdents64", List),
    call(libc::SYS_openat2, "openat2", OpenHow),
    call(libc::SYS_chdir, "chdir", Look(cwd(0), Yes)),
    call(numbered(137, 43), "statfs", Look(cwd(0), Yes)),
    call(libc::SYS_getxattr, "getxattr", Look(cwd(0), Yes)),
    call(libc::SYS_lgetxattr, "lgetxattr", Look(cwd(0), No)),
    call(libc::SYS_listxattr, "listxattr", Look(cwd(0), Yes)),
    call(libc::SYS_llistxattr, "llistxattr", Look(cwd(0), No)),
    call(464, "getxattrat", Look(at(0), ByFlags(2))),
    call(465, "listxattrat", Look(at(0), ByFlags(2))),
    call(468, "file_getattr", Look(at(0), ByFlags(4))),
    call(libc::SYS_inotify_add_watch, "inotify_add_watch", Look(cwd(1), Yes)),
    call(libc::SYS_fanotify_mark, "fanotify_mark", Look(at(3), Yes)),
    call(libc::SYS_name_to_handle_at, "name_to_handle_at", Look(at(0), Yes)),
    call(libc::SYS_execve, "execve", Exec { at: cwd(0), follow: Yes }),
    call(libc::SYS_execveat, "execveat", Exec { at: at(0), follow: ByFlags(4) }),
    call(numbered(76, 45), "truncate", Change(cwd(0), Yes)),
    call(libc::SYS_fchmodat, "fchmodat", Change(at(0), Yes)),
    call(452, "fchmodat2", Change(at(0), ByFlags(3))),
    call(libc::SYS_fchownat, "fchownat", Change(at(0), ByFlags(4))),
    call(libc::SYS_utimensat, "utimensat", Change(at(0), ByFlags(3))),
    call(libc::SYS_setxattr, "setxattr", Change(cwd(0), Yes)),
    call(libc::SYS_lsetxattr, "lsetxattr", Change(cwd(0), No)),
    call(libc::SYS_removexattr, "removexattr", Change(cwd(0), Yes)),
    call(libc::SYS_lremovexattr, "lremovexattr", Change(cwd(0), No)),
    call(463, "setxattrat", Change(at(0), ByFlags(2))),
    call(466, "removexattrat", Change(at(0), ByFlags(2))),
    call(469, "file_setattr", Change(at(0), ByFlags(4))),
    call(libc::SYS_mkdirat, "mkdirat", Create(at(0))),
    call(libc::SYS_mknodat, "mknodat", Create(at(0))),
    call(libc::SYS_symlinkat, "symlinkat", Create(at(1))),
    call(libc::SYS_unlinkat, "unlinkat", Remove(at(0))),
    call(numbered(264, 38), "renameat", Rename { from: at(0), to: at(2), flags: None }),
    call(libc::SYS_renameat2, "renameat2", Rename { from: at(0), to: at(2), flags: Some(4) }),
    call(libc::SYS_linkat, "linkat", Link { from: at(0), to: at(2), flags: Some(4) }),
    call(libc::SYS_bind, "bind", Bind),
    call(libc::SYS_listen, "listen", Listen),
    call(libc::SYS_connect, "connect", Connect { address: 1 }),
    call(libc::SYS_sendto, "sendto", Connect { address: 4 }),
    call(libc::SYS_sendmsg, "sendmsg", SendMessage),
    call(libc::SYS_sendmmsg, "sendmmsg", SendMessages),
    call(libc::SYS_io_uring_setup, "io_uring_setup", RingSetup),
    call(libc::SYS_io_uring_enter, "io_uring_enter", RingEnter),
    // A new mount namespace is a copy, in which paths mean the same until one of these is called.
    call(libc::SYS_chroot, "chroot", Mounts),
    call(libc::SYS_pivot_root, "pivot_root", Mounts),
    call(libc::SYS_setns, "setns", Mounts),
    call(libc::SYS_mount, "mount", Mounts),
    call(libc::SYS_umount2, "umount2", Mounts),
    call(libc::SYS_open_tree, "open_tree", Mounts),
    call(467, "open_tree_attr", Mounts),
    call(libc::SYS_move_mount, "move_mount", Mounts),
    call(libc::SYS_fsmount, "fsmount", Mounts),
    call(libc::SYS_seccomp, "seccomp", Seccomp),
    call(libc::SYS_prctl, "prctl", Prctl),
    call(libc::SYS_open_by_handle_at, "open_by_handle_at", Opaque),
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const LEGACY: &[Call] = &[
    call(libc::SYS_open, "open", Open { at: cwd(0), flags: 1 }),
    call(libc::SYS_creat, "creat", Creat),
    call(libc::SYS_stat, "stat", Look(cwd(0), Yes)),
    call(libc::SYS_lstat, "lstat", Look(cwd(0), No)),
    call(libc::SYS_access, "access", Access(cwd(0), Yes)),
    call(libc::SYS_readlink, "readlink", Look(cwd(0), No)),
    call(libc::SYS_getdents, "getdents", List),
    call(libc::SYS_chmod, "chmod", Change(cwd(0), Yes)),
    call(libc::SYS_chown, "chown", Change(cwd(0), Yes)),
    call(libc::SYS_lchown, "lchown", Change(cwd(0), No)),
    call(libc::SYS_utime, "utime", Change(cwd(0), Yes)),
    call(libc::SYS_utimes, "utimes", Change(cwd(0), Yes)),
    call(libc::SYS_futimesat, "futimesat", Change(at(0), Yes)),
    call(libc::SYS_mkdir, "mkdir", Create(cwd(0))),
    call(libc::SYS_mknod, "mknod", Create(cwd(0))),
    call(libc::SYS_symlink, "symlink", Create(cwd(1))),
    call(libc::SYS_unlink, "unlink", Remove(cwd(0))),
    call(libc::SYS_rmdir, "rmdir", Remove(cwd(0))),
    call(libc::SYS_rename, "rename", Rename { from: cwd(0), to: cwd(1), flags: None }),
    call(libc::SYS_link, "link", Link { from: cwd(0), to: cwd(1), flags: None }),
    call(libc::SYS_uselib, "uselib", Opaque),
];
#[cfg(target_arch = "aarch64")]
const LEGACY: &[Call] = &[];

pub fn all() -> impl Iterator<Item = &'static Call> {
    COMMON.iter().chain(LEGACY)
}

pub fn find(number: u32) -> Option<&'static Call> {
    all().find(|call| call.number == i64::from(number))
}
