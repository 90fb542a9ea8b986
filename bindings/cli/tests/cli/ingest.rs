//! `ingest`, on JUnit XML in the shapes that runners give it.

use serde_json::{Value, json};

use crate::project::{ALL_TESTS, Project, assert_fits, assert_has};

fn suite(cases: &str) -> String {
    format!(
        r#"<testsuites><testsuite name="s" timestamp="2026-01-01T00:00:00">{cases}</testsuite></testsuites>"#
    )
}

fn ingest(project: &Project, xml: impl AsRef<[u8]>) -> Value {
    project.write("../report.xml", xml);
    project.json("ingest ../report.xml")
}

#[test]
fn passes_and_failures_decide_what_is_due() {
    let project = Project::sample();
    let reply = ingest(
        &project,
        suite(
            r#"<testcase name="core:direct"/><testcase classname="core" name="parse" time="1,200.5"/>
           <testcase name="core:print"><skipped/></testcase><testcase classname="x" name="stranger"/>
           <testsuite name="inner"><testcase name="web:app"><error/></testcase></testsuite>"#,
        ),
    );
    assert_fits(
        &reply,
        json!({"passed": 2, "failed": 1, "skipped": 1, "unmatched": ["x > stranger"]}),
    );
    assert_eq!(project.select(""), ["core:lonely", "core:print", "web:app"]);
    assert_eq!(
        project.json("select --files src/b.c::parse --semiring cost")["tests"][0]["value"],
        1200.5
    );
    project.write("src/a.c", "edited");
    assert_eq!(project.select(""), ALL_TESTS);
}

#[test]
fn a_rerun_never_hides_a_failure() {
    let project = Project::sample();
    let reply = ingest(
        &project,
        suite(
            r#"<testcase name="web:app"><failure/></testcase><testcase name="web:app"/>
           <testcase name="core:parse"><flakyFailure/></testcase>"#,
        ),
    );
    assert_fits(&reply, json!({"passed": 0, "failed": 2}));
    assert_eq!(project.json("status")["failing"], json!(["core:parse", "web:app"]));
}

#[test]
fn a_repeated_case_is_a_retry_only_if_its_suite_does_not_count_it() {
    for (attributes, failed) in [
        (r#"name="s" tests="1""#, 1),
        (r#"name="pytest" tests="5""#, 1),
        (r#"name="pytest" tests="2""#, 0),
        (r#"name="s" tests="2""#, 0),
        (r#"name="s""#, 0),
    ] {
        let cases = r#"<testcase name="web:app"/>"#.repeat(2);
        let reply =
            ingest(&Project::sample(), format!("<testsuite {attributes}>{cases}</testsuite>"));
        assert_fits(&reply, json!({"passed": 1 - failed, "failed": failed}));
    }
}

#[test]
fn a_failure_that_no_case_explains_voids_the_passes_of_its_suite() {
    let failed = r#"<testcase name="core:print"><failure/></testcase>"#;
    for (attributes, more, passed) in [
        (r#"errors="1""#, "", 1),
        ("", "<error/>", 1),
        (r#"failures="1" errors="1""#, failed, 1),
        (r#"failures="1" errors="0""#, failed, 2),
    ] {
        let xml = format!(
            r#"<testsuites {attributes}><testsuite name="s" {attributes}><testcase name="web:app"/>{more}</testsuite>
            <testsuite><testcase name="core:parse"/></testsuite></testsuites>"#
        );
        assert_eq!(ingest(&Project::sample(), &xml)["passed"], passed, "{xml}");
    }
    let own = r#"<testsuite name="web:app" errors="1"><testcase name="one"/></testsuite>"#;
    assert_fits(&ingest(&Project::sample(), own), json!({"passed": 0, "failed": 1}));
}

#[test]
fn a_report_counts_once() {
    let project = Project::sample();
    let pass = suite(r#"<testcase name="web:app"/>"#);
    ingest(&project, &pass);
    ingest(&project, suite(r#"<testcase name="web:app"><failure/></testcase>"#));
    assert_fits(&ingest(&project, &pass), json!({"passed": 0, "repeated": ["../report.xml"]}));
    assert_eq!(project.json("status")["failing"], json!(["web:app"]));
}

#[test]
fn a_file_edited_since_the_report_stays_changed() {
    let project = Project::sample();
    project.write(
        "../report.xml",
        suite(r#"<testcase name="web:app"/><testcase name="core:print"/>"#),
    );
    std::thread::sleep(std::time::Duration::from_millis(30));
    project.write("web/app.py", "edited");
    project.run("ingest ../report.xml").succeeds();
    assert_eq!(project.select(""), ["core:direct", "core:lonely", "core:parse", "web:app"]);
}

#[test]
fn an_old_report_clears_no_newer_failure() {
    let project = Project::sample();
    ingest(&project, suite(r#"<testcase name="web:app"><failure/></testcase>"#));
    project.write("../old.xml", suite(r#"<testcase name="web:app"/>"#));
    let old = std::fs::File::options().write(true).open(project.root.join("../old.xml")).unwrap();
    old.set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(60)).unwrap();
    project.run("ingest ../old.xml").succeeds();
    assert_eq!(project.json("status")["failing"], json!(["web:app"]));
}

#[test]
fn a_file_deleted_since_the_report_stays_changed() {
    let committed = ["init -q", "add -A", "commit -qm base"];
    for (before, after) in
        [(&committed[..], None), (&committed, Some("commit -qam gone")), (&[], None)]
    {
        let project = Project::sample();
        before.iter().for_each(|it| project.git(it));
        project.write(
            "../report.xml",
            suite(r#"<testcase name="web:app"/><testcase name="core:print"/>"#),
        );
        std::thread::sleep(std::time::Duration::from_millis(30));
        std::fs::remove_file(project.root.join("web/app.py")).unwrap();
        after.inspect(|it| project.git(it));
        project.run("ingest ../report.xml").succeeds();
        assert_eq!(project.select(""), ["core:direct", "core:lonely", "core:parse", "web:app"]);
    }
}

#[test]
fn each_runner_spells_its_ids_its_own_way() {
    for (id, case) in [
        (
            "tests/a/test_x.py::TestY::test_z[a::b.c]",
            r#"classname="tests.a.test_x.TestY" name="test_z[a::b.c]""#,
        ),
        ("test_x.py::test_z", r#"classname="test_x" name="test_z""#),
        ("src/sum.test.ts", r#"classname="src/sum.test.ts" name="adds &gt; twice""#),
        ("src/sum.test.js", r#"classname="a" name="a" file="C:\ci\app\src\sum.test.js""#),
        ("demo:t 1", r#"classname="demo" name="demo:fast / t 1""#),
        ("demo:t1", r#"classname="demo" name="fast - demo:t1""#),
        ("//tests:add_test", r#"name="tests/add_test" status="run""#),
        ("café & <more>", r#"name="caf&#233; &amp; &lt;more&gt;""#),
    ] {
        let project = Project::with(json!({"version": 1, "tests": [{"id": id}, {"id": "other"}]}));
        ingest(&project, suite(&format!("<testcase {case}><failure/></testcase>")));
        assert_eq!(project.json("status")["failing"], json!([id]));
    }
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    let text = "<?xml version=\"1.0\"?>\r\n\r\n<testsuite>\r\n <testcase name=\" é \"/>\r\n</testsuite>\r\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let declared = text.replace("?>", " encoding='ISO-8859-1'?>");
    let latin1 = declared.chars().map(|it| it as u8).collect();
    let noisy = text.replace("</testsuite>", "<system-out>\0\x1b[0m</system-out></testsuite>");
    let noisy = noisy.bytes().map(|byte| if byte == 0x1b { 0xff } else { byte }).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16, latin1, noisy] {
        let project = Project::with(json!({"version": 1, "tests": [{"id": "é"}]}));
        assert_eq!(ingest(&project, bytes)["passed"], 1);
    }
}

#[test]
fn one_bad_file_stops_them_all_and_is_named() {
    let project = Project::sample();
    project.write("../good.xml", suite(r#"<testcase name="web:app"/>"#));
    let entity = r#"<!DOCTYPE a [<!ENTITY e SYSTEM "../good.xml">]><testsuite><testcase name="&e;"/></testsuite>"#;
    for (xml, phrase) in [
        (String::new(), "no element"),
        ("<html/>".into(), "its root is <html>"),
        ("<testsuite>\n<testcase name='a'>".into(), "line 2: the file is cut off"),
        ("<testsuite>\n\n</testcase>".into(), "line 3"),
        (entity.into(), "entity"),
        ("<testsuite>".repeat(100_000), "nest over"),
    ] {
        project.write("../bad.xml", xml);
        project.run("ingest ../good.xml ../bad.xml").fails(1, &["bad.xml", phrase]);
    }
    project.run("ingest ../good.xml absent.xml").fails(1, &["absent.xml"]);
    assert_eq!(project.select(""), ALL_TESTS);
    assert_has(&project.run("ingest ../good.xml").succeeds().out, &["1 passed"]);
}
