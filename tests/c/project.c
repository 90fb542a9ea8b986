/* A workspace on disk. It starts in `src/` of the project that test_programs.py makes. */

#include "support.h"

static void put(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void scan_and_select(const tw_workspace *workspace, char *saved) {
    const char *file = "sum.c";
    tw_selection *selection;
    tw_scan_options scan = {.size = sizeof scan, .runner = "command"};
    tw_select_options options = changing(&file);
    OK(tw_scan(workspace, &scan));
    SELECTS(workspace, NULL, "product=1 sum=1");

    OK(tw_select(workspace, &options, &selection));
    const tw_selection_info *info = tw_selection_get_info(selection);
    CHECK(info->test_count == 1 && tw_selection_test(selection, 0)->cause == TW_CAUSE_RULE);
    SAME(info->rules.items[0], "sums");
    strcpy(saved, info->id);
    tw_selection_free(selection);
}

static void record_and_edit(const tw_workspace *workspace) {
    const char *report = "../reports/junit.xml";
    size_t unmatched;
    tw_result sum = {"sum", TW_OUTCOME_PASSED, 0.5};
    put(report, "<testsuite><testcase");
    FAILS(tw_ingest_junit(workspace, &report, 1, NULL), TW_ERROR_INVALID_RESULTS, "junit.xml");
    put(report, "<testsuite><testcase name='product'/><testcase name='other'/></testsuite>");
    OK(tw_ingest_junit(workspace, &report, 1, &unmatched));
    CHECK(unmatched == 1);
    SELECTS(workspace, NULL, "sum=1");
    OK(tw_ingest(workspace, &sum, 1, NULL));
    SELECTS(workspace, NULL, "");

    put("product.c", "int product;\n");
    SELECTS(workspace, NULL, "product=1");
}

static void compare_with_git(const tw_workspace *workspace) {
    tw_selection *selection;
    tw_result product = {"product", TW_OUTCOME_PASSED, 0.5};
    tw_select_options options = {.size = sizeof options, .changes = TW_CHANGES_BASE, .base = "HEAD"};
    OK(tw_ingest(workspace, &product, 1, NULL));
    SELECTS(workspace, &options, "product=1");
    options.head = "HEAD";
    SELECTS(workspace, &options, "");
    options.base = "absent";
    OK(tw_select(workspace, &options, &selection));
    CHECK(tw_selection_get_info(selection)->verdict == TW_VERDICT_ALL);
    CHECK(tw_selection_fallback(selection, 0)->kind == TW_FALLBACK_GIT);
    CHECK(tw_selection_fallback(selection, 0)->path == NULL);
    tw_selection_free(selection);
}

int main(void) {
    tw_workspace *workspace;
    tw_explanation *explanation;
    char saved[64];
    OK(tw_workspace_discover(".", &workspace));
    puts(tw_workspace_root(workspace));
    scan_and_select(workspace, saved);
    record_and_edit(workspace);
    compare_with_git(workspace);
    tw_workspace_free(workspace);

    OK(tw_workspace_open("..", &workspace));
    OK(tw_explain_saved(workspace, "sum", saved, &explanation));
    CHECK(tw_explanation_get_info(explanation)->reason == TW_REASON_RULE);
    SAME(tw_explanation_get_info(explanation)->rules.items[0], "sums");
    tw_explanation_free(explanation);
    tw_workspace_free(workspace);
    puts(saved);
    return 0;
}
