/* Usage: fuzz SEED CALLS. Makes random calls, some with NULL, invalid UTF-8, wild enums and odd
 * struct sizes, and prints each status that it saw. Workspaces are in memory. */

#include <math.h>

#include "support.h"

#define PICK(array) (array)[below(COUNT(array))]
#define OR_NULL(pointer) (is_wild() ? NULL : (pointer))

static uint64_t state;
static size_t seen[TW_ERROR_PANIC];
static tw_workspace *workspace;
static tw_graph *graph;
static tw_selection *selection;
static tw_explanation *explanation;

static size_t below(size_t limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(state >> 33) % limit;
}

/* Rare enough that most calls get past the first check. */
static bool is_wild(void) { return below(12) == 0; }

static const char *text(void) {
    static const char *const usual[] = {"src/a.c", "parse", "web", "direct", "src/b.c::parse",
                                        "src",     "last",  "new", "web/é.c"};
    static const char *const odd[] = {NULL, "", " ", "\xff", "a\xc3", "\xed\xa0\x80", "::", "a::",
                                      "::é", ".", "./", "..", "../..", "/", "//a:b", "\\", "a\nb",
                                      "<", "%s%n", "src/a.c::é", ":memory:", "é[", "src/"};
    return below(5) ? PICK(usual) : PICK(odd);
}

static uint32_t code(uint32_t count) {
    const uint32_t wild[] = {count, count + 1, 256, 0x80000000u, UINT32_MAX};
    return is_wild() ? PICK(wild) : (uint32_t)below(count);
}

static double number(void) {
    static const double usual[] = {0, 0.5, 1};
    static const double wild[] = {-0.0, -1, 2, 1.7e308, 5e-324, NAN, INFINITY, -INFINITY};
    return is_wild() ? PICK(wild) : PICK(usual);
}

/* A copy of exactly its stated size, so that valgrind sees any read beyond. */
static void *resized(const void *options, size_t ours) {
    size_t size = below(4) ? ours : below(ours + 24);
    size_t length = size < sizeof size ? sizeof size : size;
    unsigned char *bytes = calloc(1, length);
    memcpy(bytes, options, length < ours ? length : ours);
    if (length > ours && below(2)) bytes[length - 1] = 1;
    if (is_wild()) size = SIZE_MAX - below(1000);
    return memcpy(bytes, &size, sizeof size);
}

static tw_select_options *select_options(void) {
    static const char *files[3];
    tw_select_options options = changing(OR_NULL(files));
    for (size_t i = 0; i < COUNT(files); i++) files[i] = text();
    options.file_count = is_wild() ? SIZE_MAX : below(COUNT(files) + 1);
    if (is_wild()) options.changes = code(4);
    if (is_wild()) *(below(2) ? &options.base : &options.manifest) = text();
    options.flags = code(4);
    options.semiring = code(4);
    options.ordering = code(3);
    options.max_tests = is_wild() ? SIZE_MAX : below(3);
    options.budget = number();
    if (is_wild()) options.shard_index = code(3), options.shard_count = code(3);
    return resized(&options, sizeof options);
}

static tw_status check(tw_status status) {
    CHECK(status < TW_ERROR_PANIC && (status == TW_OK || *tw_last_error()));
    seen[status]++;
    return status;
}

/* Calls a function that hands over `handle`, which is there exactly if the call succeeds. */
#define CREATE(handle, call)                   \
    do {                                       \
        (handle) = NULL;                       \
        tw_status status = check(call);        \
        CHECK((status == TW_OK) == !!(handle)); \
    } while (0)

static void read_selection(void) {
    const tw_selection_info *info = tw_selection_get_info(selection);
    size_t index = is_wild() ? SIZE_MAX : below(5);
    const tw_test *test = tw_selection_test(selection, index);
    const tw_fallback *fallback = tw_selection_fallback(selection, index);
    CHECK(!!info == !!selection && !!test == (info && index < info->test_count));
    CHECK(!!fallback == (info && index < info->fallback_count));
    CHECK(!test || (strlen(test->id) && test->value >= 0 && test->cause != TW_CAUSE_OTHER));
    CHECK(!fallback || strlen(fallback->message));
}

static void read_explanation(void) {
    const tw_explanation_info *info = tw_explanation_get_info(explanation);
    size_t index = is_wild() ? SIZE_MAX : below(3);
    const tw_edge *edge = tw_explanation_edge(explanation, index);
    CHECK(!!info == !!explanation && !!edge == (info && index < info->edge_count));
    CHECK(!!tw_explanation_chain(explanation, index) == (info && index < info->chain_length));
    CHECK(!!tw_explanation_fallback(explanation, index) == (info && index < info->fallback_count));
    CHECK(!edge || (strlen(edge->from) && strlen(edge->to) && edge->confidence <= 1));
}

static void call_with_json(void) {
    static const char *const calls[][2] = {
        {"select", "{\"files\": [\"src/a.c\", \"a\\u0000\"], \"max_tests\": 0}"},
        {"explain", "{\"test\": \"parse\", \"all\": true}"},
        {"ingest", "{\"results\": [{\"id\": \"web\", \"outcome\": \"failed\", \"duration\": 1e300}]}"},
        {"import", "{\"version\": 1, \"tests\": [{\"id\": \"parse\", \"duration\": 2}]}"},
        {"status", "{}"}, {"export", "{}"}, {"scan", "{}"}, {"run", "{}"},
    };
    char request[128], *reply;
    const char *const *call = PICK(calls);
    size_t at = below(strlen(strcpy(request, call[1])));
    if (below(2)) request[at] = (char)below(256);
    const char *name = is_wild() ? text() : call[0];
    CREATE(reply, tw_call(OR_NULL(workspace), name, OR_NULL(request), OR_NULL(&reply)));
    CHECK(!reply || reply[0] == '{');
    tw_string_free(reply);
}

static void change_something(void) {
    tw_result results[] = {{text(), code(4), number()}, {text(), TW_OUTCOME_PASSED, 1}};
    tw_scan_options scan = {sizeof scan, below(2) ? "meson" : text(), text(), text(), text()};
    const char *absent[] = {"absent.xml", NULL, "\xff"};
    tw_workspace *other;
    size_t unmatched;
    void *options;
    switch (below(12)) {
    case 0:
        check(tw_graph_add_unit(OR_NULL(graph), text(), text()));
        break;
    case 1:
        check(tw_graph_add_test(OR_NULL(graph), text(), text(), number(), code(2)));
        break;
    case 2:
    case 3:
        check(tw_graph_add_edge(OR_NULL(graph), text(), text(), code(3), number(), number()));
        break;
    case 4:
    case 5:
        if (check(tw_import_graph(OR_NULL(workspace), OR_NULL(graph))) == TW_OK) break;
        tw_graph_free(graph);
        graph = sample_graph();
        break;
    case 6:
        check(tw_ingest(OR_NULL(workspace), OR_NULL(results), below(3), OR_NULL(&unmatched)));
        break;
    case 7:
        check(tw_ingest_junit(OR_NULL(workspace), OR_NULL(&PICK(absent)), below(2), NULL));
        break;
    case 8:
        options = resized(&scan, sizeof scan);
        CHECK(check(tw_scan(OR_NULL(workspace), OR_NULL(options))) != TW_OK);
        free(options);
        break;
    case 9:
        CREATE(other, (below(2) ? tw_workspace_open : tw_workspace_discover)(PICK(absent), &other));
        CHECK(!tw_workspace_root(other));
        break;
    default:
        call_with_json();
    }
}

static void ask_something(void) {
    tw_select_options *options = select_options();
    tw_explanation **out = OR_NULL(&explanation);
    if (below(2)) {
        tw_selection_free(selection);
        CREATE(selection, tw_select(OR_NULL(workspace), OR_NULL(options), OR_NULL(&selection)));
    } else {
        tw_explanation_free(explanation);
        CREATE(explanation, below(2) ? tw_explain(OR_NULL(workspace), text(), OR_NULL(options), out)
                                     : tw_explain_saved(OR_NULL(workspace), text(), text(), out));
    }
    free(options);
    read_selection();
    read_explanation();
    CHECK(*tw_status_name(code(15)) && *tw_verdict_name(code(3)) && *tw_cause_name(code(5)));
    CHECK(*tw_reason_name(code(10)) && *tw_fallback_kind_name(code(11)) && *tw_origin_name(code(3)));
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    state = strtoull(argv[1], NULL, 10);
    graph = sample_graph();
    for (long call = 0; call < atol(argv[2]); call++) {
        if (call % 500 == 0) {
            tw_workspace_free(workspace);
            CREATE(workspace, tw_workspace_in_memory(&workspace));
        }
        if (below(2)) change_something();
        else ask_something();
    }
    tw_explanation_free(explanation);
    tw_selection_free(selection);
    tw_graph_free(graph);
    tw_workspace_free(workspace);
    for (tw_status status = 0; status < COUNT(seen); status++)
        if (seen[status]) printf("%s %zu\n", tw_status_name(status), seen[status]);
    return 0;
}
