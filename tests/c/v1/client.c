/* A program written for version 1 of the ABI. Neither it nor the header beside it may change. */

#include <stdio.h>

#include "testwake.h"

#define OK(call) \
    if ((call) != TW_OK) return puts(tw_last_error()), 1

int main(void) {
    const char *files[] = {"a.c", "a.c::absent"};
    tw_select_options options = {sizeof options, TW_CHANGES_FILES, TW_SELECT_REASONS, files, 2, NULL,
                                 NULL, NULL, TW_SEMIRING_TROPICAL, TW_ORDERING_DURATION, 0, 0};
    tw_result result = {"flaky", TW_OUTCOME_FAILED, 3};
    tw_workspace *workspace;
    tw_graph *graph;
    tw_selection *selection;
    tw_explanation *explanation;
    const tw_test *test;
    const tw_edge *edge;
    char *reply;
    size_t i;

    if (tw_abi_version() != TW_ABI_VERSION) return 1;
    OK(tw_workspace_in_memory(&workspace));
    OK(tw_graph_new(&graph));
    OK(tw_graph_add_unit(graph, "a.c", NULL));
    OK(tw_graph_add_unit(graph, "b.c", NULL));
    OK(tw_graph_add_test(graph, "parse", NULL, 1.5, 0));
    OK(tw_graph_add_test(graph, "flaky", NULL, 0, 0));
    OK(tw_graph_add_test(graph, "other", NULL, 0, 0));
    OK(tw_graph_add_edge(graph, "parse", "b.c", TW_ORIGIN_RUNTIME, 1, 1));
    OK(tw_graph_add_edge(graph, "b.c", "a.c", TW_ORIGIN_STATIC, 0.5, 2));
    OK(tw_import_graph(workspace, graph));
    OK(tw_ingest(workspace, &result, 1, NULL));

    OK(tw_select(workspace, &options, &selection));
    const tw_selection_info *info = tw_selection_get_info(selection);
    printf("%s: %zu of %zu for %s\n", tw_verdict_name(info->verdict), info->test_count,
           info->tests_known, info->changed.items[0]);
    for (i = 0; (test = tw_selection_test(selection, i)); i++)
        printf("%s %s %g\n", test->id, tw_cause_name(test->cause), test->value);
    puts(tw_fallback_kind_name(tw_selection_fallback(selection, 0)->kind));

    OK(tw_explain_saved(workspace, "parse", info->id, &explanation));
    puts(tw_reason_name(tw_explanation_get_info(explanation)->reason));
    for (i = 0; (edge = tw_explanation_chain(explanation, i)); i++)
        printf("%s %s %s %g\n", edge->from, edge->to, tw_origin_name(edge->origin), edge->confidence);
    tw_explanation_free(explanation);
    puts(tw_status_name(tw_explain(workspace, "absent", &options, &explanation)));
    OK(tw_call(workspace, "status", NULL, &reply));

    tw_string_free(reply);
    tw_selection_free(selection);
    tw_graph_free(graph);
    tw_workspace_free(workspace);
    return 0;
}
