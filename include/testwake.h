/*
 * testwake: picks the tests that a code change can affect, and explains why.
 * SPDX-License-Identifier: MIT
 *
 * Open a workspace, give it a graph with tw_import_graph or tw_scan, then call tw_select and
 * tw_explain. These rules hold for every function.
 *
 * Errors. A function that can fail returns a tw_status, and tw_last_error has the message. On
 * failure its `out` is set to NULL. A getter returns NULL for a NULL handle or an index past the
 * end. No Rust panic reaches the caller.
 *
 * Text. Every string is UTF-8 and ends with NUL. No argument is used after the call returns.
 * A pointer may be NULL only where its comment says so; elsewhere NULL is an error.
 *
 * Options. Zero the struct, set `size` to its sizeof, then set what you need: zero is the default
 * of every field. Fields beyond a smaller `size` take their defaults. A larger struct, from a
 * newer header, is accepted if the fields that this library lacks are zero.
 *
 * Replies. The structs that getters point to belong to their handle, and gain fields at their
 * end. Do not step from one to the next with pointer arithmetic.
 *
 * Unknown values. Enums gain values, so give each switch a default. Any status but TW_OK is a
 * failure. A listed test must run whatever its cause, and `selected` holds whatever the reason.
 * The tw_*_name functions name every value that the library can return.
 */

#ifndef TESTWAKE_H
#define TESTWAKE_H

/* Generated from ffi/ by cbindgen. Edit the source there, then run `make header`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * The version of the ABI, and the number in the SONAME. It changes only if old programs break.
 */
#define TW_ABI_VERSION 1

/**
 * Counts the additions to this version: functions, fields and enum values.
 */
#define TW_ABI_REVISION 2

/**
 * A flag of tw_graph_add_test: select the test whatever changed.
 */
#define TW_TEST_ALWAYS_RUN 1

/**
 * A flag of tw_select_options: do not save the selection for tw_explain_saved.
 */
#define TW_SELECT_NO_SAVE 1

/**
 * A flag of tw_select_options: fill in each test's `why` and the selection's `untested`.
 */
#define TW_SELECT_REASONS 2

/**
 * How a call ended. Treat a value that you do not know as a failure.
 */
enum tw_status
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    TW_OK = 0,
    /**
     * A pointer that is required is NULL.
     */
    TW_ERROR_NULL = 1,
    /**
     * A string is not UTF-8.
     */
    TW_ERROR_UTF8 = 2,
    /**
     * A value is out of range, or the request contradicts itself.
     */
    TW_ERROR_USAGE = 3,
    /**
     * The options set a field or a flag that only a newer library has.
     */
    TW_ERROR_UNSUPPORTED = 4,
    /**
     * A graph is malformed. The previous one stays.
     */
    TW_ERROR_INVALID_GRAPH = 5,
    /**
     * A file of results is malformed. Nothing was recorded.
     */
    TW_ERROR_INVALID_RESULTS = 6,
    /**
     * A runner or build tool cannot be started, or its files cannot be understood.
     */
    TW_ERROR_RUNNER = 7,
    /**
     * Nothing has been imported, scanned or recorded.
     */
    TW_ERROR_NO_GRAPH = 8,
    /**
     * No test has this id. The message suggests near ones.
     */
    TW_ERROR_UNKNOWN_TEST = 9,
    /**
     * No saved selection has this id.
     */
    TW_ERROR_UNKNOWN_SELECTION = 10,
    /**
     * The store cannot be read or written.
     */
    TW_ERROR_STORE = 11,
    /**
     * A file or folder cannot be read or written.
     */
    TW_ERROR_IO = 12,
    /**
     * A bug in testwake. Every handle can still be freed.
     */
    TW_ERROR_PANIC = 13,
    /**
     * A failure that has no number of its own.
     */
    TW_ERROR_OTHER = 14,
    /**
     * The manifest is missing or invalid. A selection runs everything instead of giving this.
     */
    TW_ERROR_INVALID_MANIFEST = 15,
    /**
     * Git cannot say what changed. A selection runs everything instead of giving this.
     */
    TW_ERROR_GIT = 16,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_status tw_status;
#else
typedef uint32_t tw_status;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * How an edge is known. An edge counts whatever the value.
 */
enum tw_origin
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * From reading sources or build files.
     */
    TW_ORIGIN_STATIC = 0,
    /**
     * From watching a test run.
     */
    TW_ORIGIN_RUNTIME = 1,
    /**
     * Stated by a person.
     */
    TW_ORIGIN_MANUAL = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_origin tw_origin;
#else
typedef uint32_t tw_origin;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * What counts as changed.
 */
enum tw_changes
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * What changed since each test last passed. Not in memory.
     */
    TW_CHANGES_SINCE_LAST_PASS = 0,
    /**
     * Exactly `files`.
     */
    TW_CHANGES_FILES = 1,
    /**
     * What changed since each test last passed, and since the merge base of `base` and `head`.
     * Not in memory.
     */
    TW_CHANGES_BASE = 2,
    /**
     * Nothing in particular: every test is selected.
     */
    TW_CHANGES_ALL = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_changes tw_changes;
#else
typedef uint32_t tw_changes;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * What a selected test's `value` holds.
 */
enum tw_semiring
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * 1.
     */
    TW_SEMIRING_BOOLEAN = 0,
    /**
     * The highest product of confidences along a path; 1 if it needs no path.
     */
    TW_SEMIRING_VITERBI = 1,
    /**
     * The lowest sum of distances along a path; 0 if it needs no path.
     */
    TW_SEMIRING_TROPICAL = 2,
    /**
     * Expected seconds.
     */
    TW_SEMIRING_COST = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_semiring tw_semiring;
#else
typedef uint32_t tw_semiring;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * The order of a selection's tests. Ties go by id.
 */
enum tw_ordering
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * By id, bytewise.
     */
    TW_ORDERING_DETERMINISTIC = 0,
    /**
     * By mean duration, longest first.
     */
    TW_ORDERING_DURATION = 1,
    /**
     * The likeliest failure first.
     */
    TW_ORDERING_PREDICTIVE = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_ordering tw_ordering;
#else
typedef uint32_t tw_ordering;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * How much of the suite a selection holds. This enum never changes.
 */
enum tw_verdict
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * The listed tests.
     */
    TW_VERDICT_SUBSET = 0,
    /**
     * No test.
     */
    TW_VERDICT_NONE = 1,
    /**
     * The whole suite, with any test that testwake does not know. Every known test is listed.
     */
    TW_VERDICT_ALL = 2,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_verdict tw_verdict;
#else
typedef uint32_t tw_verdict;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * Why a test is selected. Run it whatever the value.
 */
enum tw_cause
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * A cause that has no number of its own.
     */
    TW_CAUSE_OTHER = 0,
    /**
     * A changed unit reaches it.
     */
    TW_CAUSE_CHANGE = 1,
    /**
     * It failed last time, has never passed, or is marked to always run.
     */
    TW_CAUSE_ALWAYS_RUN = 2,
    /**
     * A doubt selects it; the selection's fallbacks name the doubt.
     */
    TW_CAUSE_FALLBACK = 3,
    /**
     * A rule of the manifest maps a changed path to it.
     */
    TW_CAUSE_RULE = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_cause tw_cause;
#else
typedef uint32_t tw_cause;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * The kind of doubt behind a fallback. The selection is already widened for it, whatever the value.
 */
enum tw_fallback_kind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * A doubt that has no number of its own; the message gives it in words.
     */
    TW_FALLBACK_OTHER = 0,
    /**
     * A changed path that the graph does not know.
     */
    TW_FALLBACK_UNKNOWN_PATH = 1,
    /**
     * A symbol that its file does not have, so the whole file counts as changed.
     */
    TW_FALLBACK_UNKNOWN_SYMBOL = 2,
    /**
     * Git could not say what changed.
     */
    TW_FALLBACK_GIT = 3,
    /**
     * The manifest is invalid, missing or changed, or names no test.
     */
    TW_FALLBACK_MANIFEST = 4,
    /**
     * A changed path under a fallback glob that no rule matches.
     */
    TW_FALLBACK_UNREVIEWED = 5,
    /**
     * A changed path that the graph does not know, in a component.
     */
    TW_FALLBACK_COMPONENT = 6,
    /**
     * The build tree is missing or out of date, or its definition changed.
     */
    TW_FALLBACK_BUILD = 7,
    /**
     * Something that analysis cannot see through.
     */
    TW_FALLBACK_WIDENED = 8,
    /**
     * A changed unit that tests depended on when they passed, and do not now.
     */
    TW_FALLBACK_LOST_EDGE = 9,
    /**
     * The request asked for every test.
     */
    TW_FALLBACK_REQUESTED = 10,
    /**
     * The store cannot be used, and nothing is recorded.
     */
    TW_FALLBACK_STORE = 11,
    /**
     * A changed path that no watched test used. The other tests run. Since revision 2.
     */
    TW_FALLBACK_UNOBSERVED = 12,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_fallback_kind tw_fallback_kind;
#else
typedef uint32_t tw_fallback_kind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * Why a test is selected or skipped. Read `selected` to tell which.
 */
enum tw_reason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * A reason that has no number of its own; the summary gives it in words.
     */
    TW_REASON_OTHER = 0,
    /**
     * Selected, as for the cause of the same name; so are the next three.
     */
    TW_REASON_CHANGE = 1,
    TW_REASON_ALWAYS_RUN = 2,
    TW_REASON_FALLBACK = 3,
    TW_REASON_RULE = 4,
    /**
     * Skipped: affected, but beyond the cap.
     */
    TW_REASON_CAPPED = 5,
    /**
     * Skipped: it passed earlier on these very inputs.
     */
    TW_REASON_ALREADY_PASSED = 6,
    /**
     * Skipped: it depends on nothing.
     */
    TW_REASON_NO_EDGES = 7,
    /**
     * Skipped: no change reaches its component.
     */
    TW_REASON_OUT_OF_SCOPE = 8,
    /**
     * Skipped: no change reaches it.
     */
    TW_REASON_UNREACHED = 9,
    /**
     * Skipped: another shard runs it.
     */
    TW_REASON_OTHER_SHARD = 10,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_reason tw_reason;
#else
typedef uint32_t tw_reason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * How a test ended. Zero is no outcome, so that a result that was never filled in is no pass.
 */
enum tw_outcome
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    /**
     * It passed, or failed as it was expected to.
     */
    TW_OUTCOME_PASSED = 1,
    /**
     * It failed, crashed, ran out of time or could not start.
     */
    TW_OUTCOME_FAILED = 2,
    /**
     * It was skipped, which proves nothing.
     */
    TW_OUTCOME_SKIPPED = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum tw_outcome tw_outcome;
#else
typedef uint32_t tw_outcome;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * Why one test is or is not selected. It never changes, and needs its workspace no longer.
 */
typedef struct tw_explanation tw_explanation;

/**
 * Units, tests and edges, added in any order. A call that fails adds nothing.
 */
typedef struct tw_graph tw_graph;

/**
 * The tests that a change can affect. It never changes, and needs its workspace no longer.
 */
typedef struct tw_selection tw_selection;

/**
 * One project, or a graph in memory. Many threads may use one at once, and several processes may
 * use one project.
 */
typedef struct tw_workspace tw_workspace;

/**
 * A request to bring the graph up to date. What is NULL is as remembered, in the manifest, or
 * detected.
 */
typedef struct tw_scan_options {
    /**
     * sizeof(tw_scan_options).
     */
    size_t size;
    /**
     * "pytest", "jest", "vitest", "node", "ctest", "meson", "bazel" or "command".
     */
    const char *runner;
    /**
     * The build tree of CMake or Meson.
     */
    const char *build_dir;
    /**
     * As in tw_select_options.
     */
    const char *manifest;
    /**
     * As in tw_select_options. Since revision 2.
     */
    const char *suite;
} tw_scan_options;

/**
 * A request for the tests that a change can affect.
 */
typedef struct tw_select_options {
    /**
     * sizeof(tw_select_options).
     */
    size_t size;
    tw_changes changes;
    /**
     * TW_SELECT_* flags.
     */
    uint32_t flags;
    /**
     * For TW_CHANGES_FILES: paths, folders or `path::symbol` ids. NULL if there are none.
     */
    const char *const *files;
    size_t file_count;
    /**
     * For TW_CHANGES_BASE: a git ref.
     */
    const char *base;
    /**
     * For TW_CHANGES_BASE: a git ref, or NULL for the working tree.
     */
    const char *head;
    /**
     * A manifest that must exist, or NULL for the root's `impacted_tests.json` if there is one.
     */
    const char *manifest;
    tw_semiring semiring;
    tw_ordering ordering;
    /**
     * Keeps this many tests of a predictive ranking; 0 for no cap. Always-run tests all stay.
     */
    size_t max_tests;
    /**
     * Keeps the start of a predictive ranking that fits in this many seconds; 0 for no cap.
     */
    double budget;
    /**
     * Keeps part `shard_index`, from 1, of `shard_count` parts, by id; both 0 for all.
     * Since revision 1.
     */
    uint32_t shard_index;
    uint32_t shard_count;
    /**
     * One of the manifest's suites, or NULL for all. Since revision 2.
     */
    const char *suite;
} tw_select_options;

/**
 * A list of strings. This struct never changes.
 */
typedef struct tw_strings {
    const char *const *items;
    size_t count;
} tw_strings;

/**
 * A selection as a whole.
 */
typedef struct tw_selection_info {
    /**
     * For tw_explain_saved. It is the same for the same inputs and store.
     */
    const char *id;
    tw_verdict verdict;
    size_t test_count;
    size_t fallback_count;
    /**
     * The tests that the workspace knows.
     */
    size_t tests_known;
    /**
     * Affected tests that a cap dropped. Above zero, a failing test may be missed.
     */
    size_t tests_capped;
    /**
     * The changed units, and the units and tests that depend on them.
     */
    size_t nodes_visited;
    /**
     * Under TW_SEMIRING_COST, the total of the tests' seconds; otherwise 0.
     */
    double expected_duration;
    /**
     * The changed units, and the changed paths that nothing knows, sorted.
     */
    struct tw_strings changed;
    /**
     * Changed paths that are ignored, such as prose.
     */
    struct tw_strings ignored;
    /**
     * Under TW_SELECT_REASONS, the changed units that no test reaches.
     */
    struct tw_strings untested;
    /**
     * The ids of the manifest's rules that the change matched.
     */
    struct tw_strings rules;
    /**
     * Test files with no selected test that the runner should still load.
     */
    struct tw_strings collect;
    /**
     * The components that the change reached, sorted.
     */
    struct tw_strings components_visited;
    /**
     * Selected tests that other shards run. Since revision 1.
     */
    size_t tests_in_other_shards;
} tw_selection_info;

/**
 * One test of a selection.
 */
typedef struct tw_test {
    /**
     * The id that its runner accepts.
     */
    const char *id;
    tw_cause cause;
    /**
     * Its value in the requested semiring.
     */
    double value;
    /**
     * Under TW_SELECT_REASONS, the reason in a few words; otherwise NULL.
     */
    const char *why;
    /**
     * Its suite, if the manifest has several; otherwise NULL. Since revision 2.
     */
    const char *suite;
} tw_test;

/**
 * Something unknown that widened a selection.
 */
typedef struct tw_fallback {
    tw_fallback_kind kind;
    /**
     * The path or id that it is about, or NULL.
     */
    const char *path;
    /**
     * What happened, and how to get a narrower selection.
     */
    const char *message;
} tw_fallback;

/**
 * An explanation as a whole.
 */
typedef struct tw_explanation_info {
    /**
     * The test's id.
     */
    const char *test;
    /**
     * The selection's id.
     */
    const char *selection;
    bool selected;
    tw_reason reason;
    /**
     * The reason in words, to follow "selected: " or "skipped: ".
     */
    const char *summary;
    /**
     * The provenance, one equation a line. `eN` is the edge at index N - 1.
     */
    const char *expression;
    size_t chain_length;
    size_t edge_count;
    size_t fallback_count;
    /**
     * The changed units that reach the test, sorted.
     */
    struct tw_strings changed;
    /**
     * The ids of the manifest's rules that select it.
     */
    struct tw_strings rules;
} tw_explanation_info;

/**
 * `from` depends on `to`.
 */
typedef struct tw_edge {
    const char *from;
    const char *to;
    tw_origin origin;
    /**
     * From 0 to 1.
     */
    double confidence;
    /**
     * 0 or more.
     */
    double distance;
} tw_edge;

/**
 * One run of one test. This struct never changes.
 */
typedef struct tw_result {
    const char *id;
    tw_outcome outcome;
    /**
     * How long it took: 0 or more.
     */
    double duration;
} tw_result;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The library's TW_ABI_VERSION. A program can use the library only if it equals the header's.
 *
 * Ownership: nothing to free. Threads: any.
 */
uint32_t tw_abi_version(void);

/**
 * The library's TW_ABI_REVISION. If it is at least the header's, all that is declared here exists.
 *
 * Ownership: nothing to free. Threads: any.
 */
uint32_t tw_abi_revision(void);

/**
 * The release of testwake, such as "0.1.0".
 *
 * Ownership: the string is static. Threads: any.
 */
const char *tw_version(void);

/**
 * The message of the last call that failed on this thread, or "" if none has. Never NULL.
 *
 * Ownership: the library's, until another call fails on this thread or the thread ends.
 * Threads: each has its own message.
 */
const char *tw_last_error(void);

/**
 * A stable name for a status, such as "unknown_test"; "unknown" if it is out of range.
 *
 * Ownership: the string is static. Threads: any.
 */
const char *tw_status_name(tw_status status);

/**
 * Opens the project whose root is the folder `root`. Its store, `.testwake/`, is created when
 * something is first stored. Relative paths in later calls are read from `root`.
 *
 * Ownership: free `*out` with tw_workspace_free. Threads: any.
 */
tw_status tw_workspace_open(const char *root, struct tw_workspace **out);

/**
 * Opens the project that `folder` is in, finding its root as the `testwake` program does.
 * Relative paths in later calls are read from `folder`.
 *
 * Ownership: free `*out` with tw_workspace_free. Threads: any.
 */
tw_status tw_workspace_discover(const char *folder, struct tw_workspace **out);

/**
 * Makes a workspace that touches no file. Its graph, results and saved selections end with it.
 * It cannot see what changed, so select with TW_CHANGES_FILES.
 *
 * Ownership: free `*out` with tw_workspace_free. Threads: any.
 */
tw_status tw_workspace_in_memory(struct tw_workspace **out);

/**
 * The project's root, with links resolved; ":memory:" for a workspace in memory.
 *
 * Ownership: the workspace's, until it is freed. Threads: any.
 */
const char *tw_workspace_root(const struct tw_workspace *workspace);

/**
 * Closes a workspace. NULL is allowed.
 *
 * Ownership: ends the handle. Its selections and explanations stay valid.
 * Threads: any, once no other call is using it.
 */
void tw_workspace_free(struct tw_workspace *workspace);

/**
 * Brings the graph up to date from the sources or the build tree, and remembers the runner.
 * Later calls refresh what is stale by themselves. `options` may be NULL.
 *
 * Ownership: nothing to free. Threads: many at once.
 */
tw_status tw_scan(const struct tw_workspace *workspace, const struct tw_scan_options *options);

/**
 * Makes an empty graph.
 *
 * Ownership: free `*out` with tw_graph_free. Threads: any.
 */
tw_status tw_graph_new(struct tw_graph **out);

/**
 * Adds a unit: `path` or `path::symbol`. `component` may be NULL, for "default".
 *
 * Ownership: the strings are copied. Threads: one at a time for each graph.
 */
tw_status tw_graph_add_unit(struct tw_graph *graph, const char *id, const char *component);

/**
 * Adds a test. `component` may be NULL, for "default". `duration` is its expected time in seconds, or 0
 * if that is unknown. `flags` is 0 or TW_TEST_ALWAYS_RUN.
 *
 * Ownership: the strings are copied. Threads: one at a time for each graph.
 */
tw_status tw_graph_add_test(struct tw_graph *graph,
                            const char *id,
                            const char *component,
                            double duration,
                            uint32_t flags);

/**
 * Says that `from` depends on `to`. `confidence` is from 0 to 1 and `distance` is 0 or more; give
 * 1 for both if you have no measure. They rank tests, and never drop one.
 *
 * Ownership: the strings are copied. Threads: one at a time for each graph.
 */
tw_status tw_graph_add_edge(struct tw_graph *graph,
                            const char *from,
                            const char *to,
                            tw_origin origin,
                            double confidence,
                            double distance);

/**
 * Frees a graph. NULL is allowed.
 *
 * Ownership: ends the handle. Threads: any, once no other call is using it.
 */
void tw_graph_free(struct tw_graph *graph);

/**
 * Replaces the workspace's imported graph, whole or not at all. A duplicate id or an edge to
 * nothing is TW_ERROR_INVALID_GRAPH.
 *
 * Ownership: the graph is copied, and stays the caller's to extend or free.
 * Threads: many at once, while none adds to the graph.
 */
tw_status tw_import_graph(const struct tw_workspace *workspace, const struct tw_graph *graph);

/**
 * Selects the tests that a change can affect. Asking never changes a later answer. `options` may
 * be NULL. If this fails, run every test.
 *
 * Ownership: free `*out` with tw_selection_free. Threads: many at once.
 */
tw_status tw_select(const struct tw_workspace *workspace,
                    const struct tw_select_options *options,
                    struct tw_selection **out);

/**
 * The selection's id, verdict, counts and lists.
 *
 * Ownership: the selection's, until it is freed. Threads: many at once.
 */
const struct tw_selection_info *tw_selection_get_info(const struct tw_selection *selection);

/**
 * The test at `index` in the requested order, or NULL from `test_count` on.
 *
 * Ownership: the selection's, until it is freed. Threads: many at once.
 */
const struct tw_test *tw_selection_test(const struct tw_selection *selection, size_t index);

/**
 * A doubt that widened the selection, or NULL from `fallback_count` on.
 *
 * Ownership: the selection's, until it is freed. Threads: many at once.
 */
const struct tw_fallback *tw_selection_fallback(const struct tw_selection *selection, size_t index);

/**
 * Frees a selection; a saved one stays in the store. NULL is allowed.
 *
 * Ownership: ends the handle, and all that its getters returned.
 * Threads: any, once no other is reading it.
 */
void tw_selection_free(struct tw_selection *selection);

/**
 * Says whether tw_select would now select `test` with these options, and why. It saves nothing.
 * `options` may be NULL.
 *
 * Ownership: free `*out` with tw_explanation_free. Threads: many at once.
 */
tw_status tw_explain(const struct tw_workspace *workspace,
                     const char *test,
                     const struct tw_select_options *options,
                     struct tw_explanation **out);

/**
 * Says whether a saved selection holds `test`, and why, whatever has happened to the graph since.
 * `selection` is its id, a prefix of the id, or "last".
 *
 * Ownership: free `*out` with tw_explanation_free. Threads: many at once.
 */
tw_status tw_explain_saved(const struct tw_workspace *workspace,
                           const char *test,
                           const char *selection,
                           struct tw_explanation **out);

/**
 * The explanation's decision, reason, counts and lists.
 *
 * Ownership: the explanation's, until it is freed. Threads: many at once.
 */
const struct tw_explanation_info *tw_explanation_get_info(const struct tw_explanation *explanation);

/**
 * A step of one shortest path from the test to a changed unit, or NULL from `chain_length` on.
 *
 * Ownership: the explanation's, until it is freed. Threads: many at once.
 */
const struct tw_edge *tw_explanation_chain(const struct tw_explanation *explanation, size_t index);

/**
 * One of the edges on any path from the test to a changed unit, or NULL from `edge_count` on.
 *
 * Ownership: the explanation's, until it is freed. Threads: many at once.
 */
const struct tw_edge *tw_explanation_edge(const struct tw_explanation *explanation, size_t index);

/**
 * A doubt that selects the test, or NULL from `fallback_count` on.
 *
 * Ownership: the explanation's, until it is freed. Threads: many at once.
 */
const struct tw_fallback *tw_explanation_fallback(const struct tw_explanation *explanation,
                                                  size_t index);

/**
 * Frees an explanation. NULL is allowed.
 *
 * Ownership: ends the handle, and all that its getters returned.
 * Threads: any, once no other is reading it.
 */
void tw_explanation_free(struct tw_explanation *explanation);

/**
 * Records `count` results, all or none, as one run on the project as it is now. A test that failed
 * is selected until it passes. `results` may be NULL if `count` is 0. `unmatched` may be NULL, or
 * gets the number of ids that are no known test.
 *
 * Ownership: nothing to free. Threads: many at once.
 */
tw_status tw_ingest(const struct tw_workspace *workspace,
                    const struct tw_result *results,
                    size_t count,
                    size_t *unmatched);

/**
 * Reads `count` JUnit XML files, all or none, and records them as tw_ingest does. A report that
 * was read before changes nothing.
 *
 * Ownership: nothing to free. Threads: many at once.
 */
tw_status tw_ingest_junit(const struct tw_workspace *workspace,
                          const char *const *files,
                          size_t count,
                          size_t *unmatched);

/**
 * Answers a request in JSON, with the reply that the `testwake` program prints under `--json`.
 * `name` is a command, such as "select", "run" or "status"; the error for an unknown one lists
 * them all. `request` may be NULL, for "{}". The request of "import" and the reply of "export" are
 * the text of a graph file.
 *
 * Ownership: `*out` is the caller's to change, and to free with tw_string_free.
 * Threads: many at once.
 */
tw_status tw_call(const struct tw_workspace *workspace,
                  const char *name,
                  const char *request,
                  char **out);

/**
 * Frees a reply of tw_call. NULL is allowed.
 *
 * Ownership: ends the string. Threads: any, once no other is reading it.
 */
void tw_string_free(char *string);

/**
 * A verdict's name in JSON; "unknown" if it is out of range.
 *
 * Ownership: the string is static. Threads: any.
 */
const char *tw_verdict_name(tw_verdict verdict);

/**
 * A cause's name in JSON; "unknown" if it is out of range.
 *
 * Ownership: the string is static. Threads: any.
 */
const char *tw_cause_name(tw_cause cause);

/**
 * A reason's name in JSON; "unknown" if it is out of range.
 *
 * Ownership: the string is static. Threads: any.
 */
const char *tw_reason_name(tw_reason reason);

/**
 * A fallback kind's name in JSON; "unknown" if it is out of range.
 *
 * Ownership: the string is static. Threads: any.
 */
const char *tw_fallback_kind_name(tw_fallback_kind kind);

/**
 * An origin's name in JSON; "unknown" if it is out of range.
 *
 * Ownership: the string is static. Threads: any.
 */
const char *tw_origin_name(tw_origin origin);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TESTWAKE_H */
