/* Usage: threads ROUNDS [ROOT]. Many threads read and write one workspace. */

#include <pthread.h>

#include "support.h"

static tw_workspace *workspace;
static tw_graph *graphs[2];
static tw_selection *shared;
static int rounds;

static void *work(void *name) {
    tw_select_options options = changing(&a_c);
    tw_result result = {"web", TW_OUTCOME_PASSED, 1};
    tw_explanation *explanation;
    for (int round = 0; round < rounds; round++) {
        FAILS(tw_explain(workspace, name, &options, &explanation), TW_ERROR_UNKNOWN_TEST, name);
        OK(tw_import_graph(workspace, graphs[round % 2]));
        OK(tw_ingest(workspace, &result, 1, NULL));

        /* Every answer is that of one whole graph. */
        line tests = selected(workspace, &options);
        if (strstr(tests.text, "web")) SAME(tests.text, "direct=1 parse=1 smoke=1 web=1");
        else SAME(tests.text, "direct=1 parse=1 smoke=1");

        OK(tw_explain_saved(workspace, "web", tw_selection_get_info(shared)->id, &explanation));
        CHECK(!tw_explanation_get_info(explanation)->selected);
        tw_explanation_free(explanation);
        CHECK(strstr(tw_last_error(), name));
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[8];
    char names[COUNT(threads)][32];
    tw_select_options options = changing(&a_c);
    rounds = atoi(argv[1]);
    workspace = sample(argc > 2 ? argv[2] : NULL);
    graphs[0] = sample_graph();
    graphs[1] = sample_graph();
    OK(tw_graph_add_edge(graphs[1], "web", a_c, TW_ORIGIN_STATIC, 1, 1));
    OK(tw_select(workspace, &options, &shared));

    for (size_t i = 0; i < COUNT(threads); i++) {
        sprintf(names[i], "thread-%zu", i);
        CHECK(pthread_create(&threads[i], NULL, work, names[i]) == 0);
    }
    for (size_t i = 0; i < COUNT(threads); i++) CHECK(pthread_join(threads[i], NULL) == 0);
    SAME(tw_last_error(), "");

    tw_selection_free(shared);
    tw_graph_free(graphs[0]);
    tw_graph_free(graphs[1]);
    tw_workspace_free(workspace);
    return 0;
}
