//! Who is at the address that a process connects to.
//!
//! A server usually binds port 0, and we see calls before they run. So we remember its socket, and ask
//! the kernel at each connection which socket has the address.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketType, netlink};

use super::memory::Caller;
use crate::{ProcessId, Service};

#[derive(Default)]
pub struct Sockets {
    by_inode: FxHashMap<u64, ProcessId>,
    pub by_path: FxHashMap<PathBuf, ProcessId>,
}

pub fn ip_address(family: i32, bytes: &[u8]) -> Option<SocketAddr> {
    let port = u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?);
    let ip = match family {
        libc::AF_INET => IpAddr::from(*bytes.get(4..)?.first_chunk::<4>()?),
        _ => IpAddr::from(*bytes.get(8..)?.first_chunk::<16>()?),
    };
    Some(SocketAddr::new(ip.to_canonical(), port))
}

impl Sockets {
    pub fn bound(&mut self, caller: &Caller, fd: i32) {
        if let Ok(status) = rustix::fs::stat(format!("/proc/{}/fd/{fd}", caller.thread)) {
            self.by_inode.entry(status.st_ino).or_insert(caller.process);
        }
    }

    pub fn at_abstract(&self, caller: &Caller, name: &[u8]) -> Service {
        let Ok(table) = fs::read(format!("/proc/{}/net/unix", caller.thread)) else {
            return Service::Outside;
        };
        if name.contains(&b'\n') {
            return Service::Outside;
        }
        let shown = name.iter().map(|byte| if *byte == 0 { b'@' } else { *byte });
        let ending: Vec<u8> = b" @".iter().copied().chain(shown).collect();
        let inodes = table.split(|byte| *byte == b'\n').filter_map(|line| {
            let columns = String::from_utf8_lossy(line.strip_suffix(&ending[..])?).into_owned();
            let columns: Vec<&str> = columns.split_whitespace().collect();
            // Accepted connections show the server's name too.
            const CONNECTED: &str = "03";
            let [_, _, _, _, kind, state, inode] = columns[..] else { return None };
            (state != CONNECTED || kind == "0002").then(|| inode.parse().ok())?
        });
        self.owner(inodes)
    }

    pub fn at_ip(&self, caller: &Caller, fd: i32, address: SocketAddr) -> Service {
        self.local_owner(caller, fd, address).unwrap_or(Service::Outside)
    }

    fn local_owner(&self, caller: &Caller, fd: i32, address: SocketAddr) -> Option<Service> {
        let namespace = |process: &str| fs::read_link(format!("/proc/{process}/ns/net")).ok();
        if namespace("self") != namespace(&caller.thread.to_string()) {
            return None;
        }
        let mut name = [0u8; 32];
        let socket = format!("/proc/{}/fd/{fd}", caller.thread);
        let length = rustix::fs::getxattr(socket, "system.sockprotoname", &mut name).ok()?;
        const LISTENING: u32 = 1 << 10;
        let (protocol, states) = match &name[..length] {
            b"TCP\0" | b"TCPv6\0" => (libc::IPPROTO_TCP, LISTENING),
            b"UDP\0" | b"UDPv6\0" => (libc::IPPROTO_UDP, u32::MAX),
            _ => return None,
        };
        let ip = match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        let mut servers = bound_sockets(libc::AF_INET, protocol, states)?;
        servers.extend(bound_sockets(libc::AF_INET6, protocol, states)?);
        servers.retain(|(bound, _)| {
            let any = bound.ip().is_unspecified() && ip.is_loopback();
            bound.port() == address.port() && (bound.ip() == ip || any)
        });
        (ip.is_loopback() || !servers.is_empty())
            .then(|| self.owner(servers.into_iter().map(|(_, inode)| inode)))
    }

    /// If several sockets could answer, the service is the run's only if they all are.
    fn owner(&self, inodes: impl Iterator<Item = u64>) -> Service {
        let owners: Option<Vec<_>> = inodes.map(|inode| self.by_inode.get(&inode)).collect();
        match owners.as_deref() {
            None => Service::Outside,
            Some([]) => Service::Nobody,
            Some([first, ..]) => Service::Run(**first),
        }
    }
}

/// Addresses and inodes, from sock_diag(7). `/proc/net/tcp` would walk every connection's bucket.
fn bound_sockets(family: i32, protocol: i32, states: u32) -> Option<Vec<(SocketAddr, u64)>> {
    const HEADER: usize = 16;
    const BY_FAMILY: u16 = 20;
    let mut request = [0; HEADER + 56];
    request[..4].copy_from_slice(&(HEADER as u32 + 56).to_ne_bytes());
    request[4..6].copy_from_slice(&BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes());
    request[HEADER..][..2].copy_from_slice(&[family as u8, protocol as u8]);
    request[HEADER + 4..][..4].copy_from_slice(&states.to_ne_bytes());
    let socket =
        net::socket(AddressFamily::NETLINK, SocketType::DGRAM, Some(netlink::SOCK_DIAG)).ok()?;
    net::send(&socket, &request, SendFlags::empty()).ok()?;

    let word = |bytes: &[u8], at: usize| Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?));
    let (mut sockets, mut buffer) = (Vec::new(), vec![0; 32 * 1024]);
    loop {
        let (length, _) = net::recv(&socket, &mut buffer[..], RecvFlags::DONTWAIT).ok()?;
        let mut rest = &buffer[..length];
        while !rest.is_empty() {
            let (length, kind) = (word(rest, 0)? as usize, word(rest, 4)? as u16);
            let body = rest.get(HEADER..length)?;
            if kind != BY_FAMILY {
                return (i32::from(kind) == libc::NLMSG_DONE && word(body, 0)? == 0)
                    .then_some(sockets);
            }
            let port = u16::from_be_bytes(*body.get(4..)?.first_chunk()?);
            let ip = match family {
                libc::AF_INET => IpAddr::from(*body.get(8..)?.first_chunk::<4>()?),
                _ => IpAddr::from(*body.get(8..)?.first_chunk::<16>()?),
            };
            sockets.push((SocketAddr::new(ip.to_canonical(), port), word(body, 68)?.into()));
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}
