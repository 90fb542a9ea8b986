/* warm ROOT UNIT ROUNDS: prints the median seconds of an unsaved selection, and its size. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <testwake.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    tw_workspace *workspace;
    if (argc != 4 || tw_workspace_open(argv[1], &workspace) != TW_OK) return 1;
    const char *files[] = {argv[2]};
    tw_select_options options = {0};
    options.size = sizeof options;
    options.changes = TW_CHANGES_FILES;
    options.flags = TW_SELECT_NO_SAVE;
    options.files = files;
    options.file_count = 1;

    size_t rounds = (size_t)atoi(argv[3]), count = 0;
    double *seconds = calloc(rounds, sizeof *seconds);
    for (size_t round = 0; round < rounds; round++) {
        double start = now();
        tw_selection *selection;
        if (tw_select(workspace, &options, &selection) != TW_OK) return 1;
        for (count = 0; tw_selection_test(selection, count);) count++;
        tw_selection_free(selection);
        seconds[round] = now() - start;
    }
    qsort(seconds, rounds, sizeof *seconds, compare);
    printf("%.9f %zu\n", seconds[rounds / 2], count);
    free(seconds);
    tw_workspace_free(workspace);
    return 0;
}
