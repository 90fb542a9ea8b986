/* Describes a small project to testwake, and prints the tests that the given files can affect. */

#include <stdio.h>
#include <testwake.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char *const units[] = {"src/lexer.c", "src/parser.c", "src/printer.c", "data/gold.txt"};

static const struct {
    const char *id;
    double seconds;
} tests[] = {{"lex", 0.2}, {"parse", 1.5}, {"print", 0.4}};

static const struct {
    const char *from, *to;
    tw_origin origin;
} edges[] = {
    {"src/parser.c", "src/lexer.c", TW_ORIGIN_STATIC},
    {"lex", "src/lexer.c", TW_ORIGIN_RUNTIME},
    {"parse", "src/parser.c", TW_ORIGIN_RUNTIME},
    {"print", "src/printer.c", TW_ORIGIN_RUNTIME},
    {"print", "data/gold.txt", TW_ORIGIN_MANUAL},
};

static tw_status describe(tw_workspace *workspace) {
    tw_graph *graph;
    tw_status status = tw_graph_new(&graph);
    for (size_t i = 0; status == TW_OK && i < COUNT(units); i++)
        status = tw_graph_add_unit(graph, units[i], NULL);
    for (size_t i = 0; status == TW_OK && i < COUNT(tests); i++)
        status = tw_graph_add_test(graph, tests[i].id, NULL, tests[i].seconds, 0);
    for (size_t i = 0; status == TW_OK && i < COUNT(edges); i++)
        status = tw_graph_add_edge(graph, edges[i].from, edges[i].to, edges[i].origin, 1, 1);
    if (status == TW_OK) status = tw_import_graph(workspace, graph);
    tw_graph_free(graph);
    return status;
}

static tw_status print_test(tw_workspace *workspace, const char *selection, const tw_test *test) {
    tw_explanation *explanation;
    const tw_edge *edge;
    tw_status status = tw_explain_saved(workspace, test->id, selection, &explanation);
    if (status != TW_OK) return status;

    printf("%s (%.1f s): %s\n", test->id, test->value, tw_explanation_get_info(explanation)->summary);
    for (size_t i = 0; (edge = tw_explanation_chain(explanation, i)); i++)
        printf("  %s -> %s (%s)\n", edge->from, edge->to, tw_origin_name(edge->origin));
    tw_explanation_free(explanation);
    return TW_OK;
}

int main(int argc, char **argv) {
    tw_select_options options = {
        .size = sizeof options,
        .changes = TW_CHANGES_FILES,
        .files = (const char *const *)argv + 1,
        .file_count = (size_t)argc - 1,
        .semiring = TW_SEMIRING_COST,
        .ordering = TW_ORDERING_DURATION,
    };
    tw_workspace *workspace;
    tw_selection *selection = NULL;
    const tw_test *test;

    tw_status status = tw_workspace_in_memory(&workspace);
    if (status == TW_OK) status = describe(workspace);
    if (status == TW_OK) status = tw_select(workspace, &options, &selection);
    for (size_t i = 0; status == TW_OK && (test = tw_selection_test(selection, i)); i++)
        status = print_test(workspace, tw_selection_get_info(selection)->id, test);

    if (status != TW_OK) fprintf(stderr, "error: %s\n", tw_last_error());
    tw_selection_free(selection);
    tw_workspace_free(workspace);
    return status != TW_OK;
}
