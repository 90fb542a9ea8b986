//! Each reason for which the graph has more edges than a test is known to need, and its words.

use testwake_model::ids::{UNKNOWN_INPUTS, WHOLE_PROJECT};

use crate::analysis::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Widened {
    Constructors,
    WholeArchives,
    WeakSymbols,
    LoadedCode,
    Lto,
    UnreadObjects,
    UnknownHeaders,
    StartedPrograms,
    OpaqueTests,
    WholeProject,
    ScriptPrograms,
    GeneratedData,
    Flags,
    BuildFiles,
    Stripped,
    OtherFormat,
}

impl Widened {
    pub fn of(reason: Reason) -> Option<Self> {
        Some(match reason {
            Reason::Used => return None,
            Reason::Constructor => Self::Constructors,
            Reason::WholeArchive => Self::WholeArchives,
            Reason::Weak => Self::WeakSymbols,
            Reason::LoadsCode => Self::LoadedCode,
            Reason::Lto => Self::Lto,
            Reason::Unreadable => Self::UnreadObjects,
        })
    }

    /// The id of its unit, and what a selection that reaches it says.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Constructors => (
                "<static constructors>",
                "the change can reach a static constructor, which runs without being called, so the tests that link it run",
            ),
            Self::WholeArchives => (
                "<whole archives>",
                "the change reaches a whole archive (--whole-archive), so every test that links it runs",
            ),
            Self::WeakSymbols => (
                "<weak symbols>",
                "some programs use a weak symbol, which any object could override, so their tests run for a change to any library that they link",
            ),
            Self::LoadedCode => (
                "<dlopen>",
                "some programs call dlopen or dlsym, so their tests run for a change to any shared library, or to any library that they link",
            ),
            Self::Lto => (
                "<LTO>",
                "LTO objects do not show what they use, so tests run for a change to any library that they link; test a build without LTO to select fewer",
            ),
            Self::UnreadObjects => (
                "<unread objects>",
                "some programs are linked by a script, or from objects that are not built or not C or C++ in ELF, so their tests run for a change to any library that they link",
            ),
            Self::UnknownHeaders => (
                "<unknown headers>",
                "the compiler did not record the headers of some objects, so their tests run on any change",
            ),
            Self::StartedPrograms => (
                "<started programs>",
                "some tests start other programs, so they run for a change to any program of the build; list theirs under `runner.inputs` in the manifest",
            ),
            Self::OpaqueTests => (
                UNKNOWN_INPUTS,
                "tests that are opaque scripts or outside programs run on any change; `testwake scan` names them, and `runner.inputs` in the manifest maps them to programs",
            ),
            Self::WholeProject => {
                (WHOLE_PROJECT, "tests that are given the project's root folder run on any change")
            }
            Self::ScriptPrograms => (
                "<programs beside scripts>",
                "a test script could start a program that no test names, so it runs; list its programs under `runner.inputs` in the manifest",
            ),
            Self::GeneratedData => (
                "<generated data>",
                "the change reaches files that the build generates and no test names, so every test runs; name them in a test's command",
            ),
            Self::Flags => (
                "<flags>",
                "build options, flags, commands or tools are new or changed, so the tests that are made with them run",
            ),
            Self::BuildFiles => (
                "<build files>",
                "a build file changed, and it can change any flag or test, so every test runs that cannot be judged by its built code",
            ),
            Self::Stripped => (
                "<stripped programs>",
                "some programs or their libraries are stripped of their symbols, so their tests are selected by file and not by function",
            ),
            Self::OtherFormat => (
                "<other architectures>",
                "some programs are not ELF for x86-64, so their tests are selected by file and not by function",
            ),
        }
    }

    pub fn unit(self) -> &'static str {
        self.words().0
    }
}
