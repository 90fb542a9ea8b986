/* Checks, and the graph that most tests use. */

#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <testwake.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition) check_that(condition, __LINE__, #condition, tw_last_error())
#define OK(call) fails(call, TW_OK, "", __LINE__)
#define FAILS(call, status, words) fails(call, status, words, __LINE__)
#define SAME(text, expected) same(text, expected, __LINE__)

static inline void check_that(bool holds, int line, const char *wanted, const char *found) {
    if (holds) return;
    fprintf(stderr, "line %d: wanted %s\nfound %s\n", line, wanted, found);
    exit(1);
}

static inline void fails(tw_status status, tw_status expected, const char *words, int line) {
    check_that(status == expected, line, tw_status_name(expected), tw_last_error());
    check_that(strstr(tw_last_error(), words) != NULL, line, words, tw_last_error());
}

static inline void same(const char *text, const char *expected, int line) {
    check_that(text && strcmp(text, expected) == 0, line, expected, text ? text : "NULL");
}

/* `parse` reaches src/a.c by a short, weak path and by a long, sure one. */
static inline tw_graph *sample_graph(void) {
    tw_graph *graph;
    OK(tw_graph_new(&graph));
    OK(tw_graph_add_edge(graph, "parse", "src/a.c", TW_ORIGIN_MANUAL, 0.25, 9));
    OK(tw_graph_add_edge(graph, "parse", "src/b.c::parse", TW_ORIGIN_RUNTIME, 1, 1));
    OK(tw_graph_add_edge(graph, "src/b.c::parse", "src/a.c", TW_ORIGIN_STATIC, 0.5, 2));
    OK(tw_graph_add_edge(graph, "direct", "src/a.c", TW_ORIGIN_RUNTIME, 0.75, 1));
    OK(tw_graph_add_edge(graph, "web", "web/é.c", TW_ORIGIN_STATIC, 1, 1));
    OK(tw_graph_add_unit(graph, "src/a.c", "core"));
    OK(tw_graph_add_unit(graph, "src/b.c::parse", "core"));
    OK(tw_graph_add_unit(graph, "src/unused.c", "core"));
    OK(tw_graph_add_unit(graph, "web/é.c", "web"));
    OK(tw_graph_add_test(graph, "parse", "core", 1.5, 0));
    OK(tw_graph_add_test(graph, "direct", "core", 0.25, 0));
    OK(tw_graph_add_test(graph, "web", "web", 4, 0));
    OK(tw_graph_add_test(graph, "smoke", NULL, 0, TW_TEST_ALWAYS_RUN));
    return graph;
}

/* A workspace with the sample graph; in memory if `root` is NULL. */
static inline tw_workspace *sample(const char *root) {
    tw_workspace *workspace;
    tw_graph *graph = sample_graph();
    OK(root ? tw_workspace_open(root, &workspace) : tw_workspace_in_memory(&workspace));
    OK(tw_import_graph(workspace, graph));
    tw_graph_free(graph);
    return workspace;
}

static const char *const a_c = "src/a.c";

static inline tw_select_options changing(const char *const *file) {
    tw_select_options options = {
        .size = sizeof options, .changes = TW_CHANGES_FILES, .files = file, .file_count = 1};
    return options;
}

typedef struct {
    char text[256];
} line;

/* The selected tests as `id=value`, in order. */
static inline line selected(const tw_workspace *workspace, const tw_select_options *options) {
    line all = {""};
    tw_selection *selection;
    const tw_test *test;
    OK(tw_select(workspace, options, &selection));
    for (size_t i = 0; (test = tw_selection_test(selection, i)); i++) {
        size_t used = strlen(all.text);
        snprintf(all.text + used, sizeof all.text - used, i ? " %s=%g" : "%s=%g", test->id,
                 test->value);
    }
    tw_selection_free(selection);
    return all;
}

#define SELECTS(workspace, options, expected)      \
    do {                                           \
        line tests_ = selected(workspace, options); \
        SAME(tests_.text, expected);               \
    } while (0)

#endif
