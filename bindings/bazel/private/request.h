/* What the command line asks for. */

#ifndef TESTWAKE_BAZEL_REQUEST_H
#define TESTWAKE_BAZEL_REQUEST_H

#include "testwake.h"

enum { EXIT_USAGE = 2 };

struct request {
    /* The test to explain, or NULL to select. */
    const char *test;
    /* The saved selection to explain it from, or NULL. */
    const char *selection;
    tw_select_options options;
    bool json;
    bool exit_code;
};

/* `argv[1]` is "select" or "explain". Exits after --help or a usage error. */
struct request parse_request(int argc, char **argv);

/* The request for tw_call, to be freed; NULL if memory runs out. */
char *request_as_json(const struct request *request);

#endif
