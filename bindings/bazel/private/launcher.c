/* What `bazel run //:affected` and `//:explain` start. It asks libtestwake and prints the reply. */

#include <stdio.h>
#include <stdlib.h>

#include "request.h"

enum { EXIT_ALL = 10, EXIT_NONE = 20 };

static void check(tw_status status) {
    if (status != TW_OK) {
        fprintf(stderr, "error: %s\n", tw_last_error());
        exit(status == TW_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE);
    }
}

static void print_json(const tw_workspace *workspace, const struct request *request) {
    char *json = request_as_json(request), *reply;
    if (!json) {
        perror("error");
        exit(EXIT_FAILURE);
    }
    check(tw_call(workspace, request->test ? "explain" : "select", json, &reply));
    puts(reply);
    tw_string_free(reply);
    free(json);
}

static void print_selection(const tw_selection *selection) {
    const tw_selection_info *info = tw_selection_get_info(selection);
    for (size_t index = 0; index < info->test_count; index++) {
        puts(tw_selection_test(selection, index)->id);
    }
    fflush(stdout);
    for (size_t index = 0; index < info->fallback_count; index++) {
        fprintf(stderr, "fallback: %s\n", tw_selection_fallback(selection, index)->message);
    }
    fprintf(stderr, "selected: %zu of %zu tests (selection %s)\n", info->test_count,
            info->tests_known, info->id);
}

/* Returns the exit code. */
static int select_tests(const tw_workspace *workspace, const struct request *request) {
    if (request->json) print_json(workspace, request);
    if (request->json && !request->exit_code) return EXIT_SUCCESS;

    tw_selection *selection;
    check(tw_select(workspace, &request->options, &selection));
    if (!request->json) print_selection(selection);
    tw_verdict verdict = tw_selection_get_info(selection)->verdict;
    tw_selection_free(selection);
    if (!request->exit_code || verdict == TW_VERDICT_SUBSET) return EXIT_SUCCESS;
    return verdict == TW_VERDICT_NONE ? EXIT_NONE : EXIT_ALL;
}

static void explain(const tw_workspace *workspace, const struct request *request) {
    tw_explanation *explanation;
    check(request->selection
              ? tw_explain_saved(workspace, request->test, request->selection, &explanation)
              : tw_explain(workspace, request->test, &request->options, &explanation));
    const tw_explanation_info *info = tw_explanation_get_info(explanation);
    printf("%s: %s\n", info->selected ? "selected" : "skipped", info->summary);
    if (info->chain_length > 0) printf("\n  %s\n", info->test);
    for (size_t depth = 0; depth < info->chain_length; depth++) {
        const tw_edge *edge = tw_explanation_chain(explanation, depth);
        printf("  %*s└─ %s    %s\n", (int)depth * 3, "", edge->to, tw_origin_name(edge->origin));
    }
    for (size_t index = 0; index < info->fallback_count; index++) {
        printf("fallback: %s\n", tw_explanation_fallback(explanation, index)->message);
    }
    tw_explanation_free(explanation);
}

int main(int argc, char **argv) {
    struct request request = parse_request(argc, argv);
    const char *root = getenv("BUILD_WORKSPACE_DIRECTORY");
    if (!root) {
        fputs("error: start this program with `bazel run`\n", stderr);
        return EXIT_USAGE;
    }
    tw_workspace *workspace;
    check(tw_workspace_open(root, &workspace));
    tw_scan_options scan = {.size = sizeof scan, .runner = "bazel"};
    if (!request.selection) check(tw_scan(workspace, &scan));
    int code = EXIT_SUCCESS;
    if (!request.test) {
        code = select_tests(workspace, &request);
    } else if (request.json) {
        print_json(workspace, &request);
    } else {
        explain(workspace, &request);
    }
    tw_workspace_free(workspace);
    /* A list that was cut short must not pass for a whole one. */
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("error: cannot write to standard output");
        return EXIT_FAILURE;
    }
    return code;
}
