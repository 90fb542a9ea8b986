//! Systems on which nothing can be watched.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::process::{Child, Command};

use crate::{Options, Report, Unavailable};

pub enum Watch {}
pub struct Mute;

impl Watch {
    pub fn collect(&self) -> Report {
        match *self {}
    }

    pub fn mute(&self) -> Mute {
        Mute
    }
}

pub fn spawn(mut command: Command, _: &Options) -> io::Result<(Child, Result<Watch, Unavailable>)> {
    Ok((command.spawn()?, Err(Unavailable::Platform)))
}

pub fn attach(_: &Options) -> Result<Watch, Unavailable> {
    Err(Unavailable::Platform)
}

pub fn open_folder_unheard(_path: &CStr) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn mark(_prefix: &str, _name: &str) -> bool {
    false
}
