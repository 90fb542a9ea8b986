//! Standard output and standard error: buffering, colour, and text that is safe to show.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::stream::{AsLockedWrite, RawStream};
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use clap::builder::StyledStr;

use crate::args::Color;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

const BUFFER_BYTES: usize = 64 * 1024;

pub struct Console {
    pub out: Stream,
    pub err: Stream,
}

impl Console {
    pub fn new(color: Color) -> Self {
        Self { out: Stream::new(io::stdout(), color), err: Stream::new(io::stderr(), color) }
    }
}

/// Bytes pass through unchanged. Colour is left out at the source instead of stripped here,
/// because stripping would also alter a test id that holds a control character.
pub struct Stream {
    writer: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
    has_color: bool,
    has_failed: bool,
}

impl Stream {
    fn new<S: RawStream + AsLockedWrite + IsTerminal + 'static>(raw: S, color: Color) -> Self {
        let is_terminal = IsTerminal::is_terminal(&raw);
        let has_color = match color {
            Color::Always => true,
            Color::Never => false,
            Color::Auto => is_terminal && AutoStream::choice(&raw) != ColorChoice::Never,
        };
        // `AutoStream` makes a Windows console understand the colour codes.
        let writer: Box<dyn Write> =
            if has_color { Box::new(AutoStream::always(raw)) } else { Box::new(raw) };
        let writer = BufWriter::with_capacity(BUFFER_BYTES, writer);
        Self { writer, is_terminal, has_color, has_failed: false }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Tells a failure of this stream from another one, after a callee has wrapped the error.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub fn paint<T: Display>(&self, style: Style, text: T) -> impl Display + use<T> {
        let style = if self.has_color { style } else { Style::new() };
        fmt::from_fn(move |formatter| write!(formatter, "{style}{text}{style:#}"))
    }

    /// Writes `label: text` as one line. It escapes the text.
    pub fn note(&mut self, style: Style, label: &str, text: &str) -> io::Result<()> {
        writeln!(self, "{} {}", self.paint(style, format_args!("{label}:")), escape(text))
    }

    pub fn write_styled(&mut self, text: &StyledStr) -> io::Result<()> {
        if self.has_color { write!(self, "{}", text.ansi()) } else { write!(self, "{text}") }
    }

    fn watch<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        self.has_failed |= result.is_err();
        result
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.writer.write(bytes);
        self.watch(result)
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.writer.flush();
        self.watch(result)
    }
}

/// Spells out the characters by which a name could move the cursor, recolour or reorder a line.
pub fn escape(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if is_unsafe(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}
