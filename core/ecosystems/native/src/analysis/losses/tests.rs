use super::*;

const HEADER: &str = "#define EARLY __attribute__((constructor))\n#define SETUP EARLY\n\
                      #if FAST\nint fast(void);\n#endif\n";

/// Which of `f`, `g` and `K::m` the edit may have lost, or `None` if it is unknown.
fn lost(dialect: Dialect, old: &str, new: &str) -> Option<String> {
    let [old, new] = [old, new].map(|text| Outline::new(text.as_bytes(), dialect));
    let header = Outline::new(HEADER.as_bytes(), Dialect::Header);
    let Loss::Names(names) = Macros::new([&header, &new].into_iter()).loss(&old, &new) else {
        return None;
    };
    let symbols = ["f", "g", "_ZN1K1mEv", "_ZN1L1mEv"].into_iter();
    let lost: Vec<_> =
        symbols.filter(|symbol| names.iter().any(|name| name.matches(symbol))).collect();
    Some(lost.join(" "))
}

#[test]
fn bodies_comments_and_layout_are_not_in_the_outline() {
    let same = [
        ("int f(void) { return 1; }", "int f(void)\n{ /* } */ return g(\"}\", '}'); }"),
        ("int f() {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n } }", "int f() {}"),
        ("namespace n { K::K() : a{1}, b(2) { x(); } }", "namespace n { K::K() : a{1}, b(2) {} }"),
        ("auto f() -> int { return 1'000; }", "auto f() -> int { R\"x(})\")x\"; }"),
        (
            "extern \"C\" { bool operator==(K, K) { a; } }",
            "extern \"C\" { bool operator==(K, K) {} }",
        ),
    ];
    for (old, new) in same {
        let [old, new] = [old, new].map(|text| Outline::new(text.as_bytes(), Dialect::Cxx).items);
        assert_eq!(old, new);
    }
}

#[test]
fn a_plain_edit_loses_only_its_names() {
    let cases = [
        ("int f(void) {} int g(void) {}", "int g(void) {}", "f"),
        ("int f(void) {}", "static int f(void) {}", "f"),
        ("int f(void) {}", "static int f(void); int f(void) {}", "f"),
        ("int f(void) {} int g(void) {}", "#if 0\nint f(void) {}\n#endif\nint g(void) {}", "f"),
        ("int f = 1, g[2] = {f};", "", "f g"),
        ("unsigned int (*f)(int);", "", "f"),
        ("int f(void); extern int g; static int h(int f) {}", "", ""),
        ("int f(void) {}", "int f(void) {} int g(void) {}", ""),
        ("#define LIMIT 1\nstatic int a[LIMIT];", "#define LIMIT 2\nstatic int a[LIMIT];", ""),
        ("struct f { int g; };", "struct f { long g; };", ""),
    ];
    for (old, new, names) in cases {
        assert_eq!(lost(Dialect::C, old, new).as_deref(), Some(names), "{old} to {new}");
    }
    assert_eq!(lost(Dialect::Cxx, "int K::m() {}", "").as_deref(), Some("_ZN1K1mEv"));
}

#[test]
fn any_other_edit_may_lose_anything() {
    let cases = [
        ("__attribute__((constructor)) static void a(void) {}", ""),
        ("SETUP static void a(void) {}", "static void a(void) {}"),
        ("DEFINE_GETTER(size)\nint g(void) {}", "int g(void) {}"),
        ("#define FAST 1\n", "#define FAST 0\n"),
        ("#include \"more.c\"\n", ""),
        ("int f(void) {}", "#pragma weak f\nint f(void) {}"),
        ("void *malloc(size_t n) {}", ""),
        ("int f(void) { { }", "int f(void) { { g(); }"),
    ];
    for (old, new) in cases {
        assert_eq!(lost(Dialect::C, old, new), None, "{old} to {new}");
    }
    for old in ["static Entry a(\"a\");", "Entry a{b};", "int a = f();", "auto a = [] { f(); }();"]
    {
        assert_eq!(lost(Dialect::Cxx, old, ""), None, "{old}");
    }
}

#[test]
fn broken_text_has_an_outline() {
    for text in
        ["\"\\", "'\\é", "/*", "}", "#endif", "#else\n{", "R\"x(", "f() {\n#if\n}\n#else\n}}"]
    {
        Outline::new(text.as_bytes(), Dialect::C).fingerprint();
    }
}
