/* Bad input gets its own status and a message, and changes nothing. */

#include <math.h>

#include "support.h"

#define NOT_UTF8 "src/\xff.c"
#define SAMPLE_TESTS "direct=1 parse=1 smoke=1"

static void refused(const tw_workspace *workspace, tw_select_options options, tw_status status,
                    const char *words, int at) {
    tw_selection *selection = (tw_selection *)&options;
    fails(tw_select(workspace, &options, &selection), status, words, at);
    CHECK(selection == NULL);
}

/* Selects for src/a.c with one option changed. */
#define REFUSED(change, status, words)                        \
    do {                                                      \
        tw_select_options options = changing(&a_c);           \
        options.change;                                       \
        refused(workspace, options, status, words, __LINE__); \
    } while (0)

static void select_options(const tw_workspace *workspace) {
    const char *bad[] = {NULL, NOT_UTF8, ""};
    REFUSED(files = NULL, TW_ERROR_NULL, "`files`");
    REFUSED(files = &bad[0], TW_ERROR_NULL, "`files[0]`");
    REFUSED(files = &bad[1], TW_ERROR_UTF8, "byte 4");
    REFUSED(files = &bad[2], TW_ERROR_USAGE, "empty");
    REFUSED(file_count = SIZE_MAX, TW_ERROR_USAGE, "count");
    REFUSED(changes = 4, TW_ERROR_USAGE, "`changes` is 4, but must be from 0 to 3");
    REFUSED(changes = TW_CHANGES_SINCE_LAST_PASS, TW_ERROR_USAGE, "TW_CHANGES_FILES");
    REFUSED(base = "main", TW_ERROR_USAGE, "TW_CHANGES_BASE");
    REFUSED(semiring = 4, TW_ERROR_USAGE, "`semiring`");
    REFUSED(ordering = (tw_ordering)-1, TW_ERROR_USAGE, "`ordering`");
    REFUSED(budget = -1, TW_ERROR_USAGE, "budget");
    REFUSED(budget = NAN, TW_ERROR_USAGE, "budget");
    REFUSED(shard_count = 2, TW_ERROR_USAGE, "from 1 to N");
    REFUSED(flags = 1u << 31, TW_ERROR_UNSUPPORTED, "0x80000000");
    REFUSED(size = 0, TW_ERROR_USAGE, "sizeof");
    REFUSED(size = offsetof(tw_select_options, files) + 2, TW_ERROR_USAGE, "sizeof");
    REFUSED(size = SIZE_MAX, TW_ERROR_USAGE, "sizeof");
    REFUSED(manifest = "impacted_tests.json", TW_ERROR_USAGE, "in memory");
}

static void smaller_and_larger_options(const tw_workspace *workspace) {
    tw_selection *selection;
    struct {
        tw_select_options known;
        size_t addition;
    } newer = {changing(&a_c), 0};
    newer.known.size = sizeof newer;
    SELECTS(workspace, &newer.known, SAMPLE_TESTS);
    newer.addition = 2;
    FAILS(tw_select(workspace, &newer.known, &selection), TW_ERROR_UNSUPPORTED, "upgrade");

    /* On the heap, where valgrind sees a read past the end. */
    tw_select_options options = changing(&a_c);
    options.size = offsetof(tw_select_options, base);
    void *older = memcpy(malloc(options.size), &options, options.size);
    SELECTS(workspace, older, SAMPLE_TESTS);
    free(older);
}

static void graphs(const tw_workspace *workspace) {
    const tw_status invalid = TW_ERROR_INVALID_GRAPH;
    tw_select_options options = changing(&a_c);
    tw_graph *graph = sample_graph();
    FAILS(tw_graph_add_unit(NULL, "a", NULL), TW_ERROR_NULL, "`graph`");
    FAILS(tw_graph_add_unit(graph, NULL, NULL), TW_ERROR_NULL, "`id`");
    FAILS(tw_graph_add_unit(graph, "a", NOT_UTF8), TW_ERROR_UTF8, "`component`");
    FAILS(tw_graph_add_unit(graph, "", NULL), invalid, "empty");
    FAILS(tw_graph_add_test(graph, "a\nb", NULL, 0, 0), invalid, "line breaks");
    FAILS(tw_graph_add_test(graph, "t", NULL, -1, TW_TEST_ALWAYS_RUN), invalid, "duration");
    FAILS(tw_graph_add_test(graph, "t", NULL, 0, 3), TW_ERROR_UNSUPPORTED, "0x2");
    FAILS(tw_graph_add_edge(graph, "web", a_c, 3, 1, 1), TW_ERROR_USAGE, "`origin`");
    FAILS(tw_graph_add_edge(graph, "web", a_c, 0, 1.5, 1), invalid, "from 0 to 1");
    FAILS(tw_graph_add_edge(graph, "web", "absent", 0, NAN, 1), invalid, "confidence");
    FAILS(tw_graph_add_edge(graph, "web", a_c, 0, 1, INFINITY), invalid, "distance");
    OK(tw_import_graph(workspace, graph));
    SELECTS(workspace, &options, SAMPLE_TESTS);

    OK(tw_graph_add_edge(graph, "web", "src/z.c", TW_ORIGIN_STATIC, 1, 1));
    FAILS(tw_import_graph(workspace, graph), invalid, "edges[5]: dangling edge");
    OK(tw_graph_add_unit(graph, "src/z.c", NULL));
    OK(tw_graph_add_test(graph, "src/z.c", NULL, 0, TW_TEST_ALWAYS_RUN));
    FAILS(tw_import_graph(workspace, graph), invalid, "duplicate id \"src/z.c\"");
    FAILS(tw_import_graph(workspace, NULL), TW_ERROR_NULL, "`graph`");
    SELECTS(workspace, &options, SAMPLE_TESTS);
    tw_graph_free(graph);
}

static void results(const tw_workspace *workspace) {
    const char *absent = "absent.xml";
    size_t unmatched = 9;
    tw_select_options options = changing(&a_c);
    tw_result run[] = {{"web", TW_OUTCOME_FAILED, 0}, {"parse", 0, 0}};
    FAILS(tw_ingest(workspace, run, 2, &unmatched), TW_ERROR_USAGE, "`results[1].outcome` is 0");
    CHECK(unmatched == 0);
    run[1].outcome = TW_OUTCOME_PASSED;
    run[1].duration = -1;
    FAILS(tw_ingest(workspace, run, 2, NULL), TW_ERROR_USAGE, "duration of parse");
    FAILS(tw_ingest(workspace, NULL, 1, NULL), TW_ERROR_NULL, "`results`");
    FAILS(tw_ingest_junit(workspace, &absent, 1, NULL), TW_ERROR_IO, absent);
    OK(tw_ingest(workspace, NULL, 0, NULL));
    SELECTS(workspace, &options, SAMPLE_TESTS);
}

static void other_calls(const tw_workspace *workspace) {
    tw_workspace *other;
    tw_selection *selection;
    tw_explanation *explanation;
    char *reply;
    tw_select_options options = changing(&a_c);
    tw_scan_options scan = {.size = sizeof scan, .runner = "make"};
    FAILS(tw_workspace_open(NULL, &other), TW_ERROR_NULL, "`root`");
    FAILS(tw_workspace_open("absent", &other), TW_ERROR_IO, "absent");
    FAILS(tw_workspace_discover(NOT_UTF8, &other), TW_ERROR_UTF8, "`folder`");
    FAILS(tw_select(workspace, &options, NULL), TW_ERROR_NULL, "`out`");
    FAILS(tw_select(NULL, &options, &selection), TW_ERROR_NULL, "`workspace`");
    FAILS(tw_select(workspace, NULL, &selection), TW_ERROR_USAGE, "list the changed files");
    FAILS(tw_explain(workspace, "prase", &options, &explanation), TW_ERROR_UNKNOWN_TEST, "parse");
    FAILS(tw_scan(workspace, &scan), TW_ERROR_USAGE, "meson");
    FAILS(tw_scan(workspace, NULL), TW_ERROR_USAGE, "in memory");
    FAILS(tw_call(workspace, "selct", NULL, &reply), TW_ERROR_USAGE, "did you mean \"select\"");
    FAILS(tw_call(workspace, "select", "{", &reply), TW_ERROR_USAGE, "line 1");
    FAILS(tw_call(workspace, "status", "{\"a\\u0000b\": 1}", &reply), TW_ERROR_USAGE, "a\\0b");
    CHECK(reply == NULL);

    OK(tw_workspace_in_memory(&other));
    FAILS(tw_select(other, &options, &selection), TW_ERROR_NO_GRAPH, "import one");
    tw_workspace_free(other);
    CHECK(!tw_selection_get_info(NULL) && strstr(tw_last_error(), "`selection`"));
    CHECK(!tw_explanation_edge(NULL, 0) && strstr(tw_last_error(), "`explanation`"));
}

/* It runs after the main thread's storage is gone. */
static void at_exit(void) {
    if (tw_graph_new(NULL) != TW_ERROR_NULL || !tw_last_error()) abort();
}

int main(void) {
    SAME(tw_last_error(), "");
    SAME(tw_status_name(TW_ERROR_NO_GRAPH), "no_graph");
    SAME(tw_status_name(TW_ERROR_GIT), "git");
    SAME(tw_status_name(1000), "unknown");
    atexit(at_exit);

    tw_workspace *workspace = sample(NULL);
    select_options(workspace);
    smaller_and_larger_options(workspace);
    graphs(workspace);
    results(workspace);
    other_calls(workspace);
    tw_workspace_free(workspace);
    return 0;
}
