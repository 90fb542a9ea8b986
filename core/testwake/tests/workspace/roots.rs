//! Which folder `Workspace::discover` takes for the root.

use std::fs;

use testwake::Workspace;

const CMAKE: &str = "cmake_minimum_required(VERSION 3.16)\nPROJECT (p C)\n";
const MESON: &str = "# A comment.\nproject(\n  'p')\n";
const PACKAGE: &str = r#"{"name": "p"}"#;

/// The root as seen from `start`, in a repository of `files`. In a file, `@` is the repository.
fn root(files: &[(&str, &str)], start: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    for (path, text) in [(".git/HEAD", "")].iter().chain(files) {
        fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
        fs::write(top.join(path), text.replace('@', top.to_str().unwrap())).unwrap();
    }
    fs::create_dir_all(top.join(start)).unwrap();
    let workspace = Workspace::discover(top.join(start)).unwrap();
    workspace.root().strip_prefix(&top).unwrap().to_str().unwrap().to_owned()
}

fn cache(sources: &str, tree: &str) -> String {
    format!(
        "CMAKE_CACHEFILE_DIR:INTERNAL=@/{tree}\r\nCMAKE_HOME_DIRECTORY:INTERNAL=@/{sources}\r\n"
    )
}

#[test]
fn each_kind_of_project_has_its_marker() {
    let names = ["pyproject.toml", "package.json", "MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"];
    for name in names.into_iter().chain(["meson.build", "CMakeLists.txt"]) {
        assert_eq!(root(&[(&format!("p/{name}"), "")], "p/src/deep"), "p", "{name}");
    }
    assert_eq!(root(&[("p/WORKSPACE/notes", "")], "p/src"), "p/src");
}

#[test]
fn a_store_wins_over_a_manifest_and_that_over_a_project_file() {
    let mut files = vec![("a/b/web/package.json", PACKAGE), ("a/b/pyproject.toml", "")];
    assert_eq!(root(&files, "a/b/web"), "a/b/web");
    files.push(("a/impacted_tests.json", ""));
    assert_eq!(root(&files, "a/b/web"), "a");
    assert_eq!(root(&files, "a/b"), "a");
    files.push((".testwake/.gitignore", ""));
    assert_eq!(root(&files, "a/b/web"), "");
}

#[test]
fn subfolders_and_subprojects_belong_to_the_top_build_file() {
    for (name, project) in [("CMakeLists.txt", CMAKE), ("meson.build", MESON)] {
        let [top, part, inner] = ["p", "p/a/b", "p/deps/z"].map(|it| format!("{it}/{name}"));
        let files =
            [(&*top, project), (&part, "# project(no)\nsubproject('z')"), (&inner, project)];
        for start in ["p", "p/a", "p/a/b", "p/deps/z/src"] {
            assert_eq!(root(&files, start), "p", "{name} from {start}");
        }
    }
}

#[test]
fn a_subproject_with_its_own_build_tree_is_a_root() {
    let cache = cache("demo", "demo/out");
    let files = [
        ("CMakeLists.txt", CMAKE),
        ("demo/CMakeLists.txt", CMAKE),
        ("demo/out/CMakeCache.txt", &cache),
    ];
    assert_eq!(root(&files, "demo/src"), "demo");
}

#[test]
fn files_that_only_resemble_a_root_are_passed() {
    let files = [
        ("p/package.json", PACKAGE),
        ("p/esm/package.json", r#"{"type": "module"}"#),
        ("p/node_modules/x/package.json", PACKAGE),
        ("p/native/CMakeLists.txt", "add_library(a a.c)"),
    ];
    for start in ["p/esm", "p/node_modules/x", "p/native"] {
        assert_eq!(root(&files, start), "p", "from {start}");
    }
}

#[test]
fn a_build_tree_leads_to_its_sources() {
    let (outer, fetched) = (cache("p", "out"), cache("out/_deps/z", "out/_deps/z"));
    let mut files = vec![
        ("p/CMakeLists.txt", CMAKE),
        ("out/CMakeCache.txt", &outer),
        ("out/_deps/z/CMakeLists.txt", CMAKE),
        ("out/_deps/z/CMakeCache.txt", &fetched),
        ("m/meson-info/meson-info.json", r#"{"directories": {"source": "@/p", "build": "@/m"}}"#),
    ];
    for start in ["out", "out/tests", "out/_deps/z", "m/meson-info"] {
        assert_eq!(root(&files, start), "p", "from {start}");
    }
    files.push(("impacted_tests.json", ""));
    assert_eq!(root(&files, "out"), "");
}

#[test]
fn a_copied_build_tree_does_not_lead_to_the_original() {
    let cache = cache("old", "old/build");
    let files = [
        ("old/build/CMakeCache.txt", &*cache),
        ("new/build/CMakeCache.txt", &cache),
        ("new/CMakeLists.txt", CMAKE),
    ];
    assert_eq!(root(&files, "new/build"), "new");
}

#[test]
fn the_search_leaves_a_submodule_but_not_a_clone_or_a_worktree() {
    let files = [
        (".testwake/.gitignore", ""),
        ("module/.git", "gitdir: ../.git/modules/module\n"),
        ("clone/.git/HEAD", ""),
        ("linked/.git", "gitdir: @/.git/worktrees/linked\n"),
    ];
    assert_eq!(["module", "clone", "linked"].map(|it| root(&files, it)), ["", "clone", "linked"]);
}
