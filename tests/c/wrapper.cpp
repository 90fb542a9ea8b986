// testwake.hpp: ownership, ranges and exceptions. It runs in an empty folder.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <testwake.hpp>
#include <type_traits>

using namespace std::string_literals;
using testwake::SelectOptions;
using testwake::Workspace;

#define CHECK(...) check(__VA_ARGS__, __LINE__)

static void check(bool holds, int line) {
    if (holds) return;
    std::fprintf(stderr, "line %d does not hold\n", line);
    std::exit(1);
}

template <typename Call>
static bool throws(tw_status status, const std::string &words, Call call) {
    try {
        call();
    } catch (const testwake::Error &error) {
        return error.status() == status && std::string(error.what()).find(words) != std::string::npos;
    }
    return false;
}

static_assert(!std::is_copy_constructible_v<Workspace>);
static_assert(std::is_nothrow_move_assignable_v<testwake::Selection>);

int main() {
    testwake::Graph graph;
    graph.add_unit("a.c").add_unit("b.c", "core").add_test("fast", "", 1).add_test("slow", "", 5);
    graph.add_edge("fast", "a.c").add_edge("slow", "b.c", TW_ORIGIN_RUNTIME);
    graph.add_edge("b.c", "a.c", TW_ORIGIN_STATIC, 0.5, 2);
    Workspace workspace = Workspace::open(".");
    workspace.import_graph(graph);
    CHECK(Workspace::discover().root() == workspace.root());

    SelectOptions options = SelectOptions::of_files({"a.c"});
    options.semiring = TW_SEMIRING_VITERBI;
    options.ordering = TW_ORDERING_DURATION;
    testwake::Selection selection = workspace.select(options);
    std::string ids;
    for (const tw_test &test : selection.tests()) ids += test.id + " "s;
    for (const char *unit : selection.info().changed) ids += unit;
    CHECK(ids == "slow fast a.c" && selection.tests()[0].value == 0.5);

    const testwake::Explanation saved = workspace.explain_saved("slow");
    const auto traced = [](const tw_edge &edge) { return edge.origin == TW_ORIGIN_RUNTIME; };
    CHECK(std::count_if(saved.edges().begin(), saved.edges().end(), traced) == 1);
    CHECK(saved.chain().size() == 2 && saved.chain()[1].distance == 2 && saved.fallbacks().empty());
    const testwake::Explanation fresh = workspace.explain("fast", SelectOptions::of_files({"b.c"}));
    CHECK(!fresh.info().selected);

    CHECK(workspace.ingest({{"fast", TW_OUTCOME_PASSED, 1}, {"gone", TW_OUTCOME_FAILED, 0}}) == 1);
    selection = workspace.select();
    CHECK(selection.tests().size() == 1 && selection.tests().begin()->id == "slow"s);
    selection = workspace.select(SelectOptions::since_base("absent"));
    CHECK(selection.fallbacks()[0].kind == TW_FALLBACK_GIT);
    CHECK(workspace.call("status").find("\"recorded_tests\":1") != std::string::npos);

    CHECK(throws(TW_ERROR_UNKNOWN_TEST, "slow", [&] { workspace.explain("slwo"); }));
    CHECK(throws(TW_ERROR_IO, "absent.xml", [&] { workspace.ingest_junit({"absent.xml"}); }));
    CHECK(throws(TW_ERROR_RUNNER, "list", [&] { workspace.scan({"command", "", ""}); }));
    CHECK(throws(TW_ERROR_USAGE, "NUL", [&] { graph.add_unit("a\0b"s); }));
    CHECK(throws(TW_ERROR_USAGE, "in memory", [] { Workspace::in_memory().scan(); }));
    const Workspace moved = std::move(workspace);
    const testwake::Selection kept = std::move(selection);
    CHECK(throws(TW_ERROR_NULL, "workspace", [&] { workspace.select(); }));
    CHECK(throws(TW_ERROR_NULL, "moved", [&] { selection.tests(); }));
    CHECK(kept.tests().size() == 2);
}
