/* A workspace in memory: building, selecting, explaining and recording. */

#include "support.h"

static void semirings(const tw_workspace *workspace) {
    tw_select_options options = changing(&a_c);
    SELECTS(workspace, &options, "direct=1 parse=1 smoke=1");
    options.semiring = TW_SEMIRING_VITERBI;
    SELECTS(workspace, &options, "direct=0.75 parse=0.5 smoke=1");
    options.semiring = TW_SEMIRING_TROPICAL;
    SELECTS(workspace, &options, "direct=1 parse=3 smoke=0");
    options.semiring = TW_SEMIRING_COST;
    SELECTS(workspace, &options, "direct=0.25 parse=1.5 smoke=0");
}

static void orderings_and_caps(const tw_workspace *workspace) {
    tw_selection *selection;
    tw_select_options options = changing(&a_c);
    options.ordering = TW_ORDERING_DURATION;
    SELECTS(workspace, &options, "parse=1 direct=1 smoke=1");

    options.ordering = TW_ORDERING_PREDICTIVE;
    options.max_tests = 2;
    line by_count = selected(workspace, &options);
    CHECK(strstr(by_count.text, "direct") && strstr(by_count.text, "smoke"));
    options.max_tests = 0;
    options.budget = 1;
    SELECTS(workspace, &options, by_count.text);
    OK(tw_select(workspace, &options, &selection));
    CHECK(tw_selection_get_info(selection)->tests_capped == 1);
    tw_selection_free(selection);
}

static void shards(const tw_workspace *workspace) {
    tw_selection *selection;
    tw_explanation *explanation;
    tw_select_options options = changing(&a_c);
    options.shard_count = 2;
    options.shard_index = 2;
    SELECTS(workspace, &options, "parse=1");
    options.shard_index = 1;
    OK(tw_select(workspace, &options, &selection));
    CHECK(tw_selection_get_info(selection)->tests_in_other_shards == 1);
    OK(tw_explain(workspace, "parse", &options, &explanation));
    CHECK(tw_explanation_get_info(explanation)->reason == TW_REASON_OTHER_SHARD);
    tw_explanation_free(explanation);
    tw_selection_free(selection);
}

static void what_a_selection_says(const tw_workspace *workspace) {
    const char *files[] = {"./src/a.c", "src/unused.c", "README.md"};
    tw_selection *selection;
    tw_select_options options = changing(files);
    options.file_count = COUNT(files);
    options.flags = TW_SELECT_REASONS;
    options.semiring = TW_SEMIRING_COST;
    OK(tw_select(workspace, &options, &selection));

    const tw_selection_info *info = tw_selection_get_info(selection);
    CHECK(info->verdict == TW_VERDICT_SUBSET && info->test_count == 3 && info->tests_known == 4);
    CHECK(info->expected_duration == 1.75 && info->nodes_visited == 5 && info->fallback_count == 0);
    CHECK(info->changed.count == 2 && info->ignored.count == 1 && info->untested.count == 1);
    CHECK(info->components_visited.count == 1 && info->rules.count + info->collect.count == 0);
    SAME(info->changed.items[0], "src/a.c");
    SAME(info->ignored.items[0], "README.md");
    SAME(info->untested.items[0], "src/unused.c");
    SAME(info->components_visited.items[0], "core");
    CHECK(tw_selection_test(selection, 0)->cause == TW_CAUSE_CHANGE);
    CHECK(strstr(tw_selection_test(selection, 0)->why, "src/a.c"));
    CHECK(tw_selection_test(selection, 2)->cause == TW_CAUSE_ALWAYS_RUN);
    CHECK(!tw_selection_test(selection, 3) && !tw_selection_test(selection, SIZE_MAX));
    tw_selection_free(selection);
}

static void an_unknown_path_selects_everything(const tw_workspace *workspace) {
    const char *file = "tools/new.sh";
    tw_selection *selection;
    tw_explanation *explanation;
    tw_select_options options = changing(&file);
    OK(tw_select(workspace, &options, &selection));
    CHECK(tw_selection_get_info(selection)->verdict == TW_VERDICT_ALL);
    CHECK(tw_selection_test(selection, 3)->cause == TW_CAUSE_FALLBACK);
    CHECK(!tw_selection_test(selection, 3)->why && !tw_selection_fallback(selection, 1));
    CHECK(tw_selection_fallback(selection, 0)->kind == TW_FALLBACK_UNKNOWN_PATH);
    SAME(tw_selection_fallback(selection, 0)->path, file);

    OK(tw_explain(workspace, "web", &options, &explanation));
    SAME(tw_explanation_fallback(explanation, 0)->message,
         tw_selection_fallback(selection, 0)->message);
    tw_explanation_free(explanation);
    tw_selection_free(selection);
}

static void an_explanation_has_every_edge(const tw_workspace *workspace) {
    tw_explanation *explanation;
    const tw_edge *edge;
    unsigned origins = 0;
    tw_select_options options = changing(&a_c);
    OK(tw_explain(workspace, "parse", &options, &explanation));

    const tw_explanation_info *info = tw_explanation_get_info(explanation);
    CHECK(info->selected && info->reason == TW_REASON_CHANGE && strstr(info->expression, "e3"));
    CHECK(info->chain_length == 1 && info->edge_count == 3 && info->changed.count == 1);
    SAME(info->summary, "src/a.c changed");
    edge = tw_explanation_chain(explanation, 0);
    SAME(edge->from, "parse");
    SAME(edge->to, "src/a.c");
    CHECK(edge->origin == TW_ORIGIN_MANUAL && edge->confidence == 0.25 && edge->distance == 9);
    for (size_t i = 0; (edge = tw_explanation_edge(explanation, i)); i++)
        origins |= 1u << edge->origin;
    CHECK(origins == 7);
    tw_explanation_free(explanation);

    OK(tw_explain(workspace, "web", &options, &explanation));
    info = tw_explanation_get_info(explanation);
    CHECK(!info->selected && info->reason == TW_REASON_OUT_OF_SCOPE);
    CHECK(!tw_explanation_chain(explanation, 0));
    tw_explanation_free(explanation);
}

static void a_saved_selection_outlives_its_graph_and_replies_their_workspace(void) {
    tw_workspace *workspace = sample(NULL);
    tw_graph *empty;
    tw_selection *selection;
    tw_explanation *explanation;
    tw_select_options options = changing(&a_c);
    options.flags = TW_SELECT_NO_SAVE;
    SELECTS(workspace, &options, "direct=1 parse=1 smoke=1");
    FAILS(tw_explain_saved(workspace, "parse", "last", &explanation), TW_ERROR_UNKNOWN_SELECTION,
          "last");
    options.flags = 0;
    OK(tw_select(workspace, &options, &selection));

    OK(tw_graph_new(&empty));
    OK(tw_import_graph(workspace, empty));
    tw_graph_free(empty);
    SELECTS(workspace, &options, "");
    OK(tw_explain_saved(workspace, "parse", tw_selection_get_info(selection)->id, &explanation));
    tw_workspace_free(workspace);

    SAME(tw_explanation_get_info(explanation)->selection, tw_selection_get_info(selection)->id);
    SAME(tw_explanation_chain(explanation, 0)->to, "src/a.c");
    SAME(tw_selection_test(selection, 1)->id, "parse");
    tw_explanation_free(explanation);
    tw_selection_free(selection);
}

static void a_failure_is_selected_until_it_passes(const tw_workspace *workspace) {
    size_t unmatched;
    tw_result results[] = {{"web", TW_OUTCOME_FAILED, 2}, {"gone", TW_OUTCOME_PASSED, 0}};
    tw_select_options options = changing(&a_c);
    options.semiring = TW_SEMIRING_COST;
    OK(tw_ingest(workspace, results, COUNT(results), &unmatched));
    CHECK(unmatched == 1);
    SELECTS(workspace, &options, "direct=0.25 parse=1.5 smoke=0 web=2");
    results[0].outcome = TW_OUTCOME_SKIPPED;
    OK(tw_ingest(workspace, results, 1, NULL));
    SELECTS(workspace, &options, "direct=0.25 parse=1.5 smoke=0 web=2");
    results[0].outcome = TW_OUTCOME_PASSED;
    OK(tw_ingest(workspace, results, 1, NULL));
    SELECTS(workspace, &options, "direct=0.25 parse=1.5 smoke=0");
}

static void json_goes_in_and_out(const tw_workspace *workspace) {
    const char *file = "web";
    tw_workspace *copy;
    char *graph, *reply;
    OK(tw_workspace_in_memory(&copy));
    OK(tw_call(workspace, "export", NULL, &graph));
    OK(tw_call(copy, "import", graph, &reply));
    SAME(reply, "{\"version\":1,\"units\":4,\"tests\":4,\"edges\":5,\"components\":3}");
    /* As a parser that works in place would. */
    graph[1] = '\0';
    tw_string_free(graph);
    tw_string_free(reply);

    tw_select_options options = changing(&file);
    SELECTS(copy, &options, "smoke=1 web=1");
    OK(tw_call(copy, "explain", "{\"test\": \"web\", \"selection\": \"last\"}", &reply));
    CHECK(strstr(reply, "\"selected\":true"));
    tw_string_free(reply);
    tw_workspace_free(copy);
}

/* The ids fill several of the blocks that hold a reply's strings, and one is longer than a block. */
static void a_large_selection_keeps_every_id(void) {
    static char id[20000];
    const size_t count = 300;
    tw_workspace *workspace;
    tw_graph *graph;
    tw_selection *selection;
    tw_select_options options = {.size = sizeof options, .changes = TW_CHANGES_ALL};
    OK(tw_workspace_in_memory(&workspace));
    OK(tw_graph_new(&graph));
    for (size_t i = 0; i < count; i++) {
        sprintf(id, "%03zu%*s", i, i == 7 ? 19000 : (int)i, "x");
        OK(tw_graph_add_test(graph, id, NULL, 0, 0));
    }
    OK(tw_import_graph(workspace, graph));
    OK(tw_select(workspace, &options, &selection));
    CHECK(tw_selection_get_info(selection)->test_count == count);
    for (size_t i = 0; i < count; i++) {
        sprintf(id, "%03zu%*s", i, i == 7 ? 19000 : (int)i, "x");
        SAME(tw_selection_test(selection, i)->id, id);
    }
    tw_selection_free(selection);
    tw_graph_free(graph);
    tw_workspace_free(workspace);
}

int main(void) {
    tw_workspace *workspace = sample(NULL);
    CHECK(tw_abi_version() == TW_ABI_VERSION && tw_abi_revision() == TW_ABI_REVISION);
    SAME(tw_workspace_root(workspace), ":memory:");
    semirings(workspace);
    orderings_and_caps(workspace);
    shards(workspace);
    what_a_selection_says(workspace);
    an_unknown_path_selects_everything(workspace);
    an_explanation_has_every_edge(workspace);
    a_failure_is_selected_until_it_passes(workspace);
    json_goes_in_and_out(workspace);
    tw_workspace_free(workspace);
    a_saved_selection_outlives_its_graph_and_replies_their_workspace();
    a_large_selection_keeps_every_id();
    puts(tw_version());
    return 0;
}
