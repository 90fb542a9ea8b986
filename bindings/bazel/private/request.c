#define _POSIX_C_SOURCE 200809L

#include "request.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "usage: bazel run //:affected -- [CHANGE] [--json] [--exit-code]\n"
    "       bazel run //:explain -- LABEL [CHANGE | --selection ID] [--json]\n"
    "\n"
    "CHANGE is one of:\n"
    "  nothing                  what changed since each test last passed\n"
    "  --base REF [--head REF]  also what differs from the merge base\n"
    "  --files PATH...          exactly these paths, from the workspace's root\n";

static const struct option OPTIONS[] = {
    {"base", required_argument, NULL, 'b'},
    {"head", required_argument, NULL, 'H'},
    {"files", no_argument, NULL, 'f'},
    {"selection", required_argument, NULL, 's'},
    {"json", no_argument, NULL, 'j'},
    {"exit-code", no_argument, NULL, 'e'},
    {"help", no_argument, NULL, 'h'},
    {NULL, 0, NULL, 0},
};

static void require(bool holds, const char *problem) {
    if (!holds) {
        fprintf(stderr, "error: %s\n\n%s", problem, USAGE);
        exit(EXIT_USAGE);
    }
}

struct request parse_request(int argc, char **argv) {
    struct request request = {.options = {.size = sizeof request.options}};
    tw_select_options *options = &request.options;
    require(argc > 1, "start this program with `bazel run`");
    bool explains = strcmp(argv[1], "explain") == 0, lists_files = false;
    argc--, argv++;

    /* With the leading "-", other words come in order. They are gathered at the front of argv. */
    size_t count = 0;
    for (int option; (option = getopt_long(argc, argv, "-h", OPTIONS, NULL)) != -1;) {
        switch (option) {
        case 'b': options->base = optarg; break;
        case 'H': options->head = optarg; break;
        case 'f': lists_files = true; break;
        case 's': request.selection = optarg; break;
        case 'j': request.json = true; break;
        case 'e': request.exit_code = true; break;
        case 'h': fputs(USAGE, stdout); exit(EXIT_SUCCESS);
        case 1:
            if (explains && !request.test && (!lists_files || strstr(optarg, "//"))) {
                request.test = optarg;
            } else {
                require(lists_files, "a path needs --files before it");
                argv[++count] = optarg;
            }
            break;
        default: require(false, "the arguments are not valid");
        }
    }
    require(optind == argc, "nothing may follow a second `--`");
    require(!explains || request.test, "name the test to explain, such as //tests:add_test");
    require(explains || !request.selection, "--selection is for explaining");
    require(!explains || !request.exit_code, "--exit-code is for selecting");
    require(!lists_files || count > 0, "--files needs at least one path");
    require(options->base || !options->head, "--head needs --base");
    require(lists_files + !!options->base + !!request.selection <= 1,
            "give only one of --base, --files and --selection");
    if (lists_files) {
        options->changes = TW_CHANGES_FILES;
        options->files = (const char *const *)argv + 1;
        options->file_count = count;
    } else if (options->base) {
        options->changes = TW_CHANGES_BASE;
    }
    return request;
}

static void put_string(FILE *out, const char *before, const char *text) {
    fprintf(out, "%s\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        fprintf(out, *at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    }
    fputc('"', out);
}

/* Writes a member of the request, if it has a value, with a comma after it. */
static void put_member(FILE *out, const char *key, const char *value) {
    if (!value) return;
    fprintf(out, "\"%s\":", key);
    put_string(out, "", value);
    fputc(',', out);
}

char *request_as_json(const struct request *request) {
    char *json = NULL;
    size_t length;
    FILE *out = open_memstream(&json, &length);
    if (!out) return NULL;
    const tw_select_options *options = &request->options;
    fputc('{', out);
    put_member(out, "test", request->test);
    put_member(out, "selection", request->selection);
    put_member(out, "base", options->base);
    put_member(out, "head", options->head);
    fputs(options->files ? "\"files\":[" : "\"files\":null", out);
    for (size_t index = 0; index < options->file_count; index++) {
        put_string(out, index ? "," : "", options->files[index]);
    }
    fputs(options->files ? "]}" : "}", out);
    if (fclose(out) == 0) return json;
    free(json);
    return NULL;
}
