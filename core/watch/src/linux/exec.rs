//! What the kernel reads in order to run a program.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache, elf::FileHeader64};

use super::memory::Caller;
use super::resolve::{self, Lookup, Target};
use crate::{Action, Disturbance, Exec, FileKind, Loss};

/// The kernel allows four interpreted scripts in a row, then a program and its loader.
const LONGEST_CHAIN: usize = 7;

/// Adds the program and its interpreters to `actions`, and returns whether it can be expected to run.
pub fn follow_interpreters(
    caller: &Caller,
    mut target: Target,
    no_new_privs: bool,
    actions: &mut Vec<Action>,
) -> Result<bool, Loss> {
    for _ in 0..LONGEST_CHAIN {
        let executable = target.status.is_some_and(|status| status.st_mode & 0o111 != 0);
        if !executable || target.kind() != Some(FileKind::File) {
            actions.push(target.looked_for());
            return Ok(false);
        }
        actions.push(Action::Executed(target.path.clone()));
        if no_new_privs && would_gain_privileges(caller, &target) {
            actions.push(Action::Disturbed(Disturbance::Privileged(target.path.clone())));
        }
        let file = File::open(&target.path).map_err(|_| Loss::Unreadable)?;
        let Some(path) = &interpreter(file) else { return Ok(true) };
        let lookup = Lookup { folder: libc::AT_FDCWD, path, follow: true, in_root: false };
        let Some(next) = lookup.resolve(caller, actions)? else { return Ok(true) };
        target = next;
    }
    Ok(false)
}

fn interpreter(file: File) -> Option<Vec<u8>> {
    let mut head = [0; 256];
    let length = file.read_at(&mut head, 0).ok()?;
    if let Some(rest) = head[..length].strip_prefix(b"#!") {
        let line = rest.split(|byte| matches!(byte, b'\n' | 0)).next()?;
        let mut words = line.split(|byte| matches!(byte, b' ' | b'\t'));
        return words.find(|word| !word.is_empty()).map(<[u8]>::to_vec);
    }
    // A 32-bit program loses the claim with its first call.
    let data = &ReadCache::new(file);
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let mut segments = header.program_headers(endian, data).ok()?.iter();
    segments.find_map(|segment| segment.interpreter(endian, data).ok()?).map(<[u8]>::to_vec)
}

fn would_gain_privileges(caller: &Caller, program: &Target) -> bool {
    let Some(status) = &program.status else { return false };
    let set_group = libc::S_ISGID | libc::S_IXGRP;
    let (sets_user, sets_group) =
        (status.st_mode & libc::S_ISUID != 0, status.st_mode & set_group == set_group);
    let has_capabilities =
        rustix::fs::getxattr(&program.path, "security.capability", &mut [0u8; 64]).is_ok();
    if !(sets_user || sets_group || has_capabilities) {
        return false;
    }
    // A process's folder belongs to its effective user and group.
    let Ok(own) = rustix::fs::stat(format!("/proc/{}", caller.thread)) else { return true };
    (sets_user && own.st_uid != status.st_uid)
        || (sets_group && own.st_gid != status.st_gid)
        || (has_capabilities && own.st_uid != 0)
}

/// `variables` are the names that any view asks for.
pub fn describe(
    caller: &mut Caller,
    program: std::path::PathBuf,
    [arguments, environment]: [u64; 2],
    variables: &[&str],
) -> Result<Exec, Loss> {
    let environment =
        if variables.is_empty() { Vec::new() } else { caller.strings(environment)? };
    let value = |name: &&str| {
        let mut entries = environment.iter();
        let value =
            entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
        Some((name.to_string(), OsString::from_vec(value.to_vec())))
    };
    Ok(Exec {
        program,
        arguments: caller.strings(arguments)?.into_iter().map(OsString::from_vec).collect(),
        cwd: resolve::descriptor(caller.thread, libc::AT_FDCWD)?.unwrap_or_default(),
        variables: variables.iter().filter_map(value).collect(),
    })
}

/// A program with no name, such as a memory file, which only its descriptor leads to.
pub fn nameless(caller: &Caller, fd: i32) -> Option<Target> {
    let path = format!("/proc/{}/fd/{fd}", caller.thread);
    fs::exists(&path)
        .ok()?
        .then(|| Target { status: rustix::fs::stat(&path).ok(), path: path.into() })
}
