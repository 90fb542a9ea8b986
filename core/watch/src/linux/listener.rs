//! The loop that answers every stopped call.

use std::collections::BTreeMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::calls::{self, Shape};
use super::decode::{Decoder, Effects};
use super::memory::{Caller, Memory};
use super::sockets::Sockets;
use super::sys::seccomp::{Answer, FILE_OFFSET, Notification, Notifier, REQUEST_FD};
use super::sys::unwatched::send;
use super::tree::Tree;
use super::view::View;
use super::wire::{self, FIRST_VIEW, Subscription};
use crate::{Action, Loss, ProcessId, SCOPE_PATH, THREAD_SCOPE_PATH};

const LONGEST_SUBSCRIPTION: u64 = 1 << 24;

#[derive(PartialEq)]
pub enum Stop {
    Finished,
    GuardDied,
}

pub struct Listener {
    /// To the caller of `spawn`.
    socket: Option<OwnedFd>,
    memory: Memory,
    tree: Tree,
    sockets: Sockets,
    views: BTreeMap<u64, View>,
    next_view: u64,
    previous_id: Option<u64>,
    no_new_privs: bool,
    /// An earlier listener died with the events, so this one only lets calls through.
    given_up: bool,
}

impl Listener {
    pub fn new(
        socket: OwnedFd,
        memory: Memory,
        root: u32,
        subscription: Subscription,
        no_new_privs: bool,
    ) -> Self {
        let mut tree = Tree::new(root);
        let attached = subscription.mutes.is_some();
        let mut view = View::new(subscription, attached.then_some(Tree::ROOT));
        view.enter(&mut tree, Tree::ROOT, root);
        Self {
            socket: (!attached).then_some(socket),
            memory,
            tree,
            sockets: Sockets::default(),
            views: BTreeMap::from([(FIRST_VIEW, view)]),
            next_view: FIRST_VIEW + 1,
            previous_id: None,
            no_new_privs,
            given_up: false,
        }
    }

    pub fn release_opener(&mut self) {
        self.memory.release_opener();
    }

    pub fn give_up(&mut self) {
        self.given_up = true;
        self.views.clear();
        self.socket = None;
    }

    pub fn is_finished(&self, notifier: &Notifier) -> bool {
        let mut fds = [PollFd::new(notifier, PollFlags::IN)];
        poll(&mut fds, Some(&Timespec::default())).is_ok()
            && fds[0].revents().contains(PollFlags::HUP)
    }

    pub fn run(&mut self, notifier: &Notifier, guard: Option<BorrowedFd>) -> Stop {
        loop {
            let socket = self.socket.as_ref().map(AsFd::as_fd);
            // One that is absent is stood in for by the notifier, and its result ignored.
            let mut fds = [Some(notifier.as_fd()), socket, guard]
                .map(|fd| PollFd::from_borrowed_fd(fd.unwrap_or(notifier.as_fd()), PollFlags::IN));
            if poll(&mut fds, None).is_err() {
                continue;
            }
            let [calls, from_socket, from_guard] = fds.map(|fd| fd.revents());
            let requested = socket.is_some() && !from_socket.is_empty();
            if calls.contains(PollFlags::IN) {
                if let Ok(call) = notifier.receive() {
                    notifier.answer(call.id, self.handle(notifier, &call));
                }
            } else if calls.contains(PollFlags::HUP) {
                self.send_report(true);
                return Stop::Finished;
            }
            if requested {
                match self.socket.as_ref().map(wire::receive) {
                    Some(Ok(_)) => self.send_report(false),
                    _ => self.hang_up(),
                }
            }
            if guard.is_some() && !from_guard.is_empty() {
                return Stop::GuardDied;
            }
        }
    }

    fn send_report(&mut self, last: bool) {
        if let (Some(socket), Some(view)) = (&self.socket, self.views.get_mut(&FIRST_VIEW)) {
            let file = wire::write_report(&view.take_report()).ok();
            let _ = send(socket.as_fd(), last.into(), file.as_ref().map(AsFd::as_fd));
        }
    }

    fn hang_up(&mut self) {
        self.socket = None;
        self.close(FIRST_VIEW);
    }

    fn close(&mut self, view: u64) {
        if let Some(view) = self.views.remove(&view) {
            view.leave(&mut self.tree);
        }
    }

    fn handle(&mut self, notifier: &Notifier, call: &Notification) -> Answer {
        // The kernel numbers calls in order, so a gap is calls that left before we took them.
        let previous = self.previous_id.replace(call.id);
        let withdrawn =
            previous.map_or(0, |previous| call.id.wrapping_sub(previous).wrapping_sub(1));
        // A call that is handed out twice, as after a suspend, would look like a huge gap.
        let withdrawn = u32::try_from(withdrawn).unwrap_or(1);
        self.views.values_mut().for_each(|view| view.report.interrupted += u64::from(withdrawn));

        let native = call.architecture == calls::ARCHITECTURE;
        if native
            && i64::from(call.number) == libc::SYS_faccessat
            && call.arguments[0] as i32 == REQUEST_FD
        {
            let answer = (!self.given_up).then(|| self.serve_request(notifier, call)).flatten();
            return answer.map_or(Answer::Error(wire::REFUSAL), Answer::Value);
        }
        if self.views.is_empty() {
            return Answer::Continue;
        }
        let Some(process) = self.tree.identify(call.thread) else {
            if notifier.in_flight().is_some() {
                self.views
                    .values_mut()
                    .for_each(|view| view.report.lost = Some(Loss::UnknownParent));
            }
            return Answer::Continue;
        };
        let known = calls::find(call.number).filter(|_| native);
        let path = match known.map(|known| known.shape) {
            Some(Shape::Access(at, _) | Shape::Look(at, _) | Shape::Open { at, .. })
                if call.arguments[at.path] != 0 =>
            {
                self.caller(process, call.thread).string(call.arguments[at.path]).ok()
            }
            // A path may lead somewhere else after this.
            Some(Shape::Create(_) | Shape::Rename { .. } | Shape::Link { .. }) => {
                self.views.values_mut().for_each(|view| view.ignored_paths.clear());
                None
            }
            _ => None,
        };
        if let (Some(Shape::Access(..)), Some(path)) = (known.map(|known| known.shape), &path)
            && self.mark(process, call.thread, path).is_some()
        {
            return Answer::Value(0);
        }
        self.observe(notifier, call, known, process, path.as_deref());
        Answer::Continue
    }

    fn observe(
        &mut self,
        notifier: &Notifier,
        call: &Notification,
        known: Option<&calls::Call>,
        process: ProcessId,
        path: Option<&[u8]>,
    ) {
        let Self { tree, memory, sockets, views, no_new_privs, .. } = self;
        let caller = &mut Caller { memory, process, pid: tree[process].pid, thread: call.thread };
        let shape = known.map(|known| known.shape);
        // A lasting loss is reported with every call, so that each scope hears of it.
        let complete = tree[process].loss.is_none();
        let ignores =
            |view: &View| complete && path.is_some_and(|path| view.ignored_paths.contains(path));
        let views = views.values_mut().filter(|view| !ignores(view) && view.covers(tree, process));
        let views: Vec<(bool, &mut View)> =
            views.map(|view| (view.has_muted(caller), view)).collect();
        let only_looks = matches!(shape, Some(Shape::Look(..) | Shape::Access(..) | Shape::List));
        if views.iter().all(|(muted, _)| *muted && only_looks && complete) {
            return;
        }

        let names = views.iter().flat_map(|(_, view)| &view.subscription.variables);
        let executes = matches!(shape, Some(Shape::Exec { .. }));
        let variables: &[&str] =
            &names.filter(|_| executes).map(String::as_str).collect::<Vec<_>>();
        let (arguments, no_new_privs, effects) =
            (call.arguments, *no_new_privs, Effects::default());
        let mut decoder =
            Decoder { caller, sockets, arguments, path, variables, no_new_privs, effects };
        const X32: u32 = 1 << 30;
        let outcome = match shape {
            Some(shape) => decoder.decode(call.number, shape),
            None if call.architecture != calls::ARCHITECTURE || call.number & X32 != 0 => {
                Err(Loss::OtherAbi)
            }
            None => Err(Loss::UnknownCall(call.number)),
        };
        let mut effects = decoder.effects;
        // A process that was killed meanwhile cannot be read, but its call never ran.
        if let Err(loss) = outcome
            && notifier.in_flight().is_some()
        {
            effects.actions.push(Action::Lost(loss));
        }
        if let Some(loss) = effects.lasting_loss.take() {
            tree[process].loss = Some(loss);
        }
        for (muted, view) in views {
            view.record(tree, caller, known.map_or("unknown", |known| known.name), &effects, muted);
            if let Some(path) = path {
                view.remember_if_ignored(path, &effects.actions);
            }
        }
        if executes {
            memory.executed(process);
        }
    }

    fn caller(&mut self, process: ProcessId, thread: u32) -> Caller<'_> {
        Caller { memory: &mut self.memory, process, pid: self.tree[process].pid, thread }
    }

    /// `None` if the path is no mark.
    fn mark(&mut self, process: ProcessId, thread: u32, path: &[u8]) -> Option<()> {
        let name = |prefix: &str| {
            Some(String::from_utf8_lossy(path.strip_prefix(prefix.as_bytes())?).into())
        };
        match name(SCOPE_PATH) {
            Some(name) => self.tree.mark_process(process, name),
            None => self.tree.mark_thread(process, thread, name(THREAD_SCOPE_PATH)?),
        }
        Some(())
    }

    fn serve_request(&mut self, notifier: &Notifier, call: &Notification) -> Option<i64> {
        let [_, _, _, operation, first, second] = call.arguments;
        let process = self.tree.identify(call.thread)?;
        match operation {
            wire::HELLO if first == wire::VERSION => return Some(std::process::id().into()),
            wire::OPEN if second < LONGEST_SUBSCRIPTION => {
                let mut bytes = vec![0; second as usize];
                self.caller(process, call.thread).fill(first, &mut bytes).ok()?;
                let view = View::new(postcard::from_bytes(&bytes).ok()?, Some(process));
                self.views
                    .retain(|_, view| view.owner.is_none_or(|owner| self.tree.is_running(owner)));
                self.views.insert(self.next_view, view);
                self.next_view += 1;
                return Some(self.next_view as i64 - 1);
            }
            wire::ENTER => self.views.get_mut(&first)?.enter(&mut self.tree, process, call.thread),
            wire::COLLECT => {
                let file = wire::write_report(&self.views.get_mut(&first)?.take_report()).ok()?;
                return Some(FILE_OFFSET + notifier.give(call.id, file.as_fd()).ok()?);
            }
            wire::CLOSE => self.close(first),
            _ => return None,
        }
        Some(0)
    }
}
