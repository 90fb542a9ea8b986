//! From a system call that is about to run to what it will do.

use super::calls::{Follow, PathAt, Shape};
use super::memory::Caller;
use super::resolve::{self, Lookup, Target};
use super::sockets::{self, Sockets};
use super::{exec, uring};
use crate::{Action, Address, Disturbance, Exec, FileKind, Loss, Service};

#[derive(Default)]
pub struct Effects {
    pub actions: Vec<Action>,
    pub flags: u64,
    pub exec: Option<Exec>,
    /// A loss that holds for all that the process and its children do from now on.
    pub lasting_loss: Option<Loss>,
}

pub struct Decoder<'a, 'b> {
    pub caller: &'a mut Caller<'b>,
    pub sockets: &'a mut Sockets,
    pub arguments: [u64; 6],
    /// The call's only path, if it has been read already.
    pub path: Option<&'a [u8]>,
    pub variables: &'a [&'a str],
    pub no_new_privs: bool,
    pub effects: Effects,
}

impl Decoder<'_, '_> {
    pub fn decode(&mut self, number: u32, shape: Shape) -> Result<(), Loss> {
        let arguments = self.arguments;
        let fd = arguments[0] as i32;
        match shape {
            Shape::Open { at, flags } => self.open(at, arguments[flags] as i32, false)?,
            #[cfg(target_arch = "x86_64")]
            Shape::Creat => {
                let flags = libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC;
                self.open(PathAt { folder: None, path: 0 }, flags, false)?;
            }
            Shape::OpenHow if arguments[2] == 0 => {}
            Shape::OpenHow => {
                let flags = self.caller.word(arguments[2])? as i32;
                let in_root = self.caller.word(arguments[2] + 16)? & libc::RESOLVE_IN_ROOT != 0;
                self.open(PathAt { folder: Some(0), path: 1 }, flags, in_root)?;
            }
            Shape::Look(at, follow) | Shape::Access(at, follow) => {
                self.act(at, follow, Target::looked_for)?;
            }
            Shape::List => {
                let folder = resolve::descriptor(self.caller.thread, fd)?;
                self.effects.actions.extend(folder.map(Action::Listed));
            }
            Shape::Exec { at, follow } => self.exec(at, follow)?,
            Shape::Change(at, follow) => self.act(at, follow, |target| match target.status {
                Some(_) => Action::Wrote { path: target.path, truncated: false },
                None => target.looked_for(),
            })?,
            Shape::Create(at) => self.act(at, Follow::No, Target::created)?,
            Shape::Remove(at) => self.act(at, Follow::No, |target| match target.status {
                Some(_) => Action::Removed(target.path),
                None => target.looked_for(),
            })?,
            Shape::Rename { from, to, flags } => {
                self.effects.flags = flags.map_or(0, |flags| u64::from(arguments[flags] as u32));
                self.rename(from, to)?;
            }
            Shape::Link { from, to, flags } => {
                let follow = flags
                    .is_some_and(|flags| arguments[flags] as i32 & libc::AT_SYMLINK_FOLLOW != 0);
                self.act(
                    from,
                    if follow { Follow::Yes } else { Follow::No },
                    |target| match target.kind() {
                        Some(FileKind::File) => Action::Read(target.path),
                        _ => target.looked_for(),
                    },
                )?;
                self.act(to, Follow::No, Target::created)?;
            }
            Shape::Bind => self.bind(fd)?,
            Shape::Listen => self.sockets.bound(self.caller, fd),
            Shape::Connect { address } => {
                self.connect(fd, arguments[address], arguments[address + 1])?
            }
            Shape::SendMessage => self.send(fd, 1)?,
            Shape::SendMessages => self.send(fd, u64::from(arguments[2] as u32).min(1024))?,
            Shape::RingSetup => {
                if arguments[1] != 0
                    && self.caller.word(arguments[1] + 8)? as u32 & uring::SETUP_SQPOLL != 0
                {
                    self.effects.lasting_loss = Some(Loss::IoUring);
                }
            }
            Shape::RingEnter if uring::submission_is_harmless(self.caller.thread, arguments) => {}
            Shape::RingEnter => return Err(Loss::IoUring),
            Shape::Mounts => self.effects.lasting_loss = Some(Loss::Mounts),
            Shape::Seccomp => self.seccomp(arguments[0] as u32, arguments[1])?,
            // `prctl` counts the modes from 1.
            Shape::Prctl => self.seccomp((arguments[1] as u32).wrapping_sub(1), 0)?,
            Shape::Opaque => return Err(Loss::UnknownCall(number)),
        }
        Ok(())
    }

    fn follows(&mut self, follow: Follow) -> bool {
        match follow {
            Follow::Yes => true,
            Follow::No => false,
            Follow::ByFlags(flags) => {
                self.effects.flags = u64::from(self.arguments[flags] as u32);
                self.effects.flags & libc::AT_SYMLINK_NOFOLLOW as u64 == 0
            }
        }
    }

    fn target(&mut self, at: PathAt, follow: bool, in_root: bool) -> Result<Option<Target>, Loss> {
        // Libraries pass a null path to find out whether a call exists.
        if self.arguments[at.path] == 0 {
            return Ok(None);
        }
        let path = match self.path {
            Some(path) => path,
            None => &self.caller.string(self.arguments[at.path])?,
        };
        let folder = at.folder.map_or(libc::AT_FDCWD, |folder| self.arguments[folder] as i32);
        if path.len() >= libc::PATH_MAX as usize || (path.is_empty() && folder == libc::AT_FDCWD) {
            return Ok(None);
        }
        Lookup { folder, path, follow, in_root }.resolve(self.caller, &mut self.effects.actions)
    }

    fn act(
        &mut self,
        at: PathAt,
        follow: Follow,
        action: fn(Target) -> Action,
    ) -> Result<(), Loss> {
        let follow = self.follows(follow);
        let target = self.target(at, follow, false)?;
        self.effects.actions.extend(target.map(action));
        Ok(())
    }

    fn open(&mut self, at: PathAt, flags: i32, in_root: bool) -> Result<(), Loss> {
        self.effects.flags = u64::from(flags as u32);
        let has = |flag| flags & flag == flag;
        let exclusive = has(libc::O_CREAT | libc::O_EXCL);
        let Some(target) = self.target(at, !has(libc::O_NOFOLLOW) && !exclusive, in_root)? else {
            return Ok(());
        };
        let actions = &mut self.effects.actions;
        match target.kind() {
            _ if has(libc::O_PATH) || has(libc::O_DIRECTORY) => actions.push(target.looked_for()),
            None if has(libc::O_CREAT) => actions.push(target.created()),
            Some(FileKind::File | FileKind::Other) if !exclusive => {
                let (access, truncated) = (flags & libc::O_ACCMODE, has(libc::O_TRUNC));
                if access != libc::O_WRONLY && !truncated {
                    actions.push(Action::Read(target.path.clone()));
                }
                if access != libc::O_RDONLY || truncated {
                    actions.push(Action::Wrote { path: target.path, truncated });
                }
            }
            _ => actions.push(target.looked_for()),
        }
        Ok(())
    }

    fn rename(&mut self, from: PathAt, to: PathAt) -> Result<(), Loss> {
        let (from, to) = (self.target(from, false, false)?, self.target(to, false, false)?);
        let Some((from, to)) = from.zip(to) else { return Ok(()) };
        let (flags, actions) = (self.effects.flags as u32, &mut self.effects.actions);
        if from.status.is_none() || (flags & libc::RENAME_NOREPLACE != 0 && to.status.is_some()) {
            actions.extend([from.looked_for(), to.looked_for()]);
            return Ok(());
        }
        actions.push(Action::Renamed { from: from.path.clone(), to: to.path.clone() });
        if flags & libc::RENAME_EXCHANGE != 0 {
            actions.push(Action::Renamed { from: to.path, to: from.path });
        }
        Ok(())
    }

    fn exec(&mut self, at: PathAt, follow: Follow) -> Result<(), Loss> {
        let follow = self.follows(follow);
        let named = self.target(at, follow, false)?;
        let nameless = || exec::nameless(self.caller, self.arguments[at.folder?] as i32);
        let Some(target) = named.or_else(nameless) else { return Ok(()) };
        let program = target.path.clone();
        let runs = exec::follow_interpreters(
            self.caller,
            target,
            self.no_new_privs,
            &mut self.effects.actions,
        );
        if runs != Ok(false) {
            let lists = [self.arguments[at.path + 1], self.arguments[at.path + 2]];
            self.effects.exec = Some(exec::describe(self.caller, program, lists, self.variables)?);
        }
        runs.map(drop)
    }

    /// The family, and the whole `sockaddr`.
    fn socket_address(
        &mut self,
        address: u64,
        length: u64,
    ) -> Result<Option<(i32, Vec<u8>)>, Loss> {
        let length = length as u32 as usize;
        if address == 0 || !(2..=size_of::<libc::sockaddr_storage>()).contains(&length) {
            return Ok(None);
        }
        let mut bytes = vec![0; length];
        self.caller.fill(address, &mut bytes)?;
        Ok(Some((u16::from_ne_bytes([bytes[0], bytes[1]]).into(), bytes)))
    }

    fn socket_file(&mut self, name: &[u8], follow: bool) -> Result<Option<Target>, Loss> {
        let path = name.split(|byte| *byte == 0).next().unwrap_or_default();
        let lookup = Lookup { folder: libc::AT_FDCWD, path, follow, in_root: false };
        if path.is_empty() {
            Ok(None)
        } else {
            lookup.resolve(self.caller, &mut self.effects.actions)
        }
    }

    fn bind(&mut self, fd: i32) -> Result<(), Loss> {
        self.sockets.bound(self.caller, fd);
        if let Some((libc::AF_UNIX, bytes)) =
            self.socket_address(self.arguments[1], self.arguments[2])?
            && let Some(target) = self.socket_file(&bytes[2..], false)?
        {
            if target.status.is_none() {
                self.sockets.by_path.insert(target.path.clone(), self.caller.process);
            }
            self.effects.actions.push(target.created());
        }
        Ok(())
    }

    fn send(&mut self, fd: i32, messages: u64) -> Result<(), Loss> {
        for index in 0..messages {
            let header = self.arguments[1].wrapping_add(index * size_of::<libc::mmsghdr>() as u64);
            let address = self.caller.word(header)?;
            if address != 0 {
                let length = self.caller.word(header + 8)?;
                self.connect(fd, address, length)?;
            }
        }
        Ok(())
    }

    fn connect(&mut self, fd: i32, address: u64, length: u64) -> Result<(), Loss> {
        let Some((family, bytes)) = self.socket_address(address, length)? else { return Ok(()) };
        let (address, service) = match (family, &bytes[2..]) {
            // The first undoes a connection, and the second talks to the kernel.
            (libc::AF_UNSPEC | libc::AF_NETLINK, _) => return Ok(()),
            (libc::AF_UNIX, [0, name @ ..]) => {
                (Address::Abstract(name.to_vec()), self.sockets.at_abstract(self.caller, name))
            }
            (libc::AF_UNIX, name) => {
                let Some(target) = self.socket_file(name, true)? else { return Ok(()) };
                let service = match (target.status, self.sockets.by_path.get(&target.path)) {
                    (None, _) => Service::Nobody,
                    (_, Some(process)) => Service::Run(*process),
                    (_, None) => Service::Outside,
                };
                (Address::Unix(target.path), service)
            }
            (libc::AF_INET | libc::AF_INET6, _) => {
                let Some(address) = sockets::ip_address(family, &bytes) else { return Ok(()) };
                (Address::Ip(address), self.sockets.at_ip(self.caller, fd, address))
            }
            _ => (Address::Other(family as u16), Service::Outside),
        };
        self.effects.actions.push(Action::Connected { address, service });
        Ok(())
    }

    fn seccomp(&mut self, mode: u32, flags: u64) -> Result<(), Loss> {
        let program = self.arguments[2];
        let disturbed = match mode {
            // Libraries probe for the call with flags or a program that it must refuse.
            libc::SECCOMP_SET_MODE_STRICT => flags == 0,
            libc::SECCOMP_SET_MODE_FILTER if program != 0 => {
                flags & libc::SECCOMP_FILTER_FLAG_NEW_LISTENER != 0
                    || self.stops_for_tracer(program)?
            }
            _ => false,
        };
        self.effects.actions.extend(disturbed.then_some(Action::Disturbed(Disturbance::Seccomp)));
        Ok(())
    }

    /// Our verdict outranks `SECCOMP_RET_TRACE`, so a tracer would miss the calls that we stop.
    fn stops_for_tracer(&mut self, program: u64) -> Result<bool, Loss> {
        let mut code = vec![0; 8 * usize::from(self.caller.word(program)? as u16)];
        let address = self.caller.word(program + 8)?;
        self.caller.fill(address, &mut code)?;
        Ok(code.as_chunks().0.iter().map(|bytes| u64::from_ne_bytes(*bytes)).any(|instruction| {
            let verdict = (instruction >> 32) as u32 & libc::SECCOMP_RET_ACTION_FULL;
            u32::from(instruction as u16) == libc::BPF_RET && verdict == libc::SECCOMP_RET_TRACE
        }))
    }
}
