// RAII and exceptions over testwake.h, for C++17. That header documents each call.
// SPDX-License-Identifier: MIT

#ifndef TESTWAKE_HPP
#define TESTWAKE_HPP

#include <cstddef>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "testwake.h"

// These let a range-based `for` read a list of a reply.
inline const char *const *begin(const tw_strings &list) noexcept { return list.items; }
inline const char *const *end(const tw_strings &list) noexcept { return list.items + list.count; }

namespace testwake {

/// What every call throws.
class Error : public std::runtime_error {
public:
    Error(tw_status status, const char *message) : std::runtime_error(message), status_(status) {}
    tw_status status() const noexcept { return status_; }

private:
    tw_status status_;
};

namespace detail {

inline void check(tw_status status) {
    if (status != TW_OK) throw Error(status, tw_last_error());
}

/// C would stop at a NUL, and so read another id than the caller gave.
inline const char *text(const std::string &string) {
    if (string.find('\0') != std::string::npos) throw Error(TW_ERROR_USAGE, "a string holds a NUL");
    return string.c_str();
}

inline const char *optional(const std::string &string) {
    return string.empty() ? nullptr : text(string);
}

inline std::vector<const char *> texts(const std::vector<std::string> &strings) {
    std::vector<const char *> pointers;
    pointers.reserve(strings.size());
    for (const std::string &string : strings) pointers.push_back(text(string));
    return pointers;
}

template <typename T>
const T &present(const T *part) {
    if (!part) throw Error(TW_ERROR_NULL, "the object was moved from");
    return *part;
}

struct Free {
    void operator()(tw_workspace *handle) const noexcept { tw_workspace_free(handle); }
    void operator()(tw_graph *handle) const noexcept { tw_graph_free(handle); }
    void operator()(tw_selection *handle) const noexcept { tw_selection_free(handle); }
    void operator()(tw_explanation *handle) const noexcept { tw_explanation_free(handle); }
    void operator()(char *string) const noexcept { tw_string_free(string); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

/// Calls a function whose last parameter is `out`.
template <typename T, typename Function, typename... Arguments>
Owned<T> create(Function function, Arguments... arguments) {
    T *out = nullptr;
    check(function(arguments..., &out));
    return Owned<T>(out);
}

}  // namespace detail

/// The tests, edges or fallbacks of a reply. It must not outlive the reply.
template <typename Handle, typename Item, const Item *(*at)(const Handle *, std::size_t)>
class List {
public:
    class iterator {
    public:
        using iterator_category = std::forward_iterator_tag;
        using value_type = Item;
        using difference_type = std::ptrdiff_t;
        using pointer = const Item *;
        using reference = const Item &;

        iterator() = default;
        iterator(const Handle *handle, std::size_t index) : handle_(handle), index_(index) {}
        reference operator*() const { return *at(handle_, index_); }
        pointer operator->() const { return at(handle_, index_); }
        iterator &operator++() { return *this = iterator(handle_, index_ + 1); }
        iterator operator++(int) { return iterator(handle_, index_++); }
        bool operator==(const iterator &other) const { return index_ == other.index_; }
        bool operator!=(const iterator &other) const { return index_ != other.index_; }

    private:
        const Handle *handle_ = nullptr;
        std::size_t index_ = 0;
    };

    List(const Handle *handle, std::size_t size) : handle_(handle), size_(size) {}
    iterator begin() const { return {handle_, 0}; }
    iterator end() const { return {handle_, size_}; }
    std::size_t size() const noexcept { return size_; }
    bool empty() const noexcept { return size_ == 0; }

    const Item &operator[](std::size_t index) const {
        if (index >= size_) throw std::out_of_range("the index is past the end of the list");
        return *at(handle_, index);
    }

private:
    const Handle *handle_;
    std::size_t size_;
};

// The accessors of a reply refuse a temporary, which a range-based `for` would free too early.

class Selection {
public:
    using Tests = List<tw_selection, tw_test, tw_selection_test>;
    using Fallbacks = List<tw_selection, tw_fallback, tw_selection_fallback>;

    const tw_selection_info &info() const & { return detail::present(tw_selection_get_info(get())); }
    Tests tests() const & { return {get(), info().test_count}; }
    Fallbacks fallbacks() const & { return {get(), info().fallback_count}; }
    void info() const && = delete;
    void tests() const && = delete;
    void fallbacks() const && = delete;
    const tw_selection *get() const noexcept { return handle_.get(); }

private:
    friend class Workspace;
    explicit Selection(detail::Owned<tw_selection> handle) : handle_(std::move(handle)) {}
    detail::Owned<tw_selection> handle_;
};

class Explanation {
public:
    using Chain = List<tw_explanation, tw_edge, tw_explanation_chain>;
    using Edges = List<tw_explanation, tw_edge, tw_explanation_edge>;
    using Fallbacks = List<tw_explanation, tw_fallback, tw_explanation_fallback>;

    const tw_explanation_info &info() const & {
        return detail::present(tw_explanation_get_info(get()));
    }
    Chain chain() const & { return {get(), info().chain_length}; }
    Edges edges() const & { return {get(), info().edge_count}; }
    Fallbacks fallbacks() const & { return {get(), info().fallback_count}; }
    void info() const && = delete;
    void chain() const && = delete;
    void edges() const && = delete;
    void fallbacks() const && = delete;
    const tw_explanation *get() const noexcept { return handle_.get(); }

private:
    friend class Workspace;
    explicit Explanation(detail::Owned<tw_explanation> handle) : handle_(std::move(handle)) {}
    detail::Owned<tw_explanation> handle_;
};

/// An empty `component` is "default".
class Graph {
public:
    Graph() : handle_(detail::create<tw_graph>(tw_graph_new)) {}

    Graph &add_unit(const std::string &id, const std::string &component = {}) {
        detail::check(tw_graph_add_unit(get(), detail::text(id), detail::optional(component)));
        return *this;
    }

    Graph &add_test(const std::string &id, const std::string &component = {}, double duration = 0,
                    uint32_t flags = 0) {
        const char *name = detail::optional(component);
        detail::check(tw_graph_add_test(get(), detail::text(id), name, duration, flags));
        return *this;
    }

    Graph &add_edge(const std::string &from, const std::string &to,
                    tw_origin origin = TW_ORIGIN_STATIC, double confidence = 1,
                    double distance = 1) {
        detail::check(tw_graph_add_edge(get(), detail::text(from), detail::text(to), origin,
                                        confidence, distance));
        return *this;
    }

    tw_graph *get() noexcept { return handle_.get(); }
    const tw_graph *get() const noexcept { return handle_.get(); }

private:
    detail::Owned<tw_graph> handle_;
};

/// tw_select_options that own their strings. An empty string stands for NULL.
struct SelectOptions {
    tw_changes changes = TW_CHANGES_SINCE_LAST_PASS;
    uint32_t flags = 0;
    std::vector<std::string> files;
    std::string base, head, manifest;
    tw_semiring semiring = TW_SEMIRING_BOOLEAN;
    tw_ordering ordering = TW_ORDERING_DETERMINISTIC;
    std::size_t max_tests = 0;
    double budget = 0;
    uint32_t shard_index = 0, shard_count = 0;
    std::string suite{};

    static SelectOptions of_files(std::vector<std::string> changed) {
        SelectOptions options;
        options.changes = TW_CHANGES_FILES;
        options.files = std::move(changed);
        return options;
    }

    static SelectOptions since_base(std::string ref) {
        SelectOptions options;
        options.changes = TW_CHANGES_BASE;
        options.base = std::move(ref);
        return options;
    }
};

/// tw_scan_options that own their strings. An empty string stands for NULL.
struct ScanOptions {
    std::string runner, build_dir, manifest, suite{};
};

/// Many threads may call one workspace at once.
class Workspace {
public:
    static Workspace open(const std::string &root) {
        return Workspace(detail::create<tw_workspace>(tw_workspace_open, detail::text(root)));
    }

    static Workspace discover(const std::string &folder = ".") {
        return Workspace(detail::create<tw_workspace>(tw_workspace_discover, detail::text(folder)));
    }

    static Workspace in_memory() {
        return Workspace(detail::create<tw_workspace>(tw_workspace_in_memory));
    }

    std::string root() const { return &detail::present(tw_workspace_root(get())); }

    void import_graph(const Graph &graph) const {
        detail::check(tw_import_graph(get(), graph.get()));
    }

    void scan(const ScanOptions &options = {}) const {
        tw_scan_options raw{};
        raw.size = sizeof raw;
        raw.runner = detail::optional(options.runner);
        raw.build_dir = detail::optional(options.build_dir);
        raw.manifest = detail::optional(options.manifest);
        raw.suite = detail::optional(options.suite);
        detail::check(tw_scan(get(), &raw));
    }

    Selection select(const SelectOptions &options = {}) const {
        const std::vector<const char *> files = detail::texts(options.files);
        const tw_select_options raw = borrow(options, files);
        return Selection(detail::create<tw_selection>(tw_select, get(), &raw));
    }

    Explanation explain(const std::string &test, const SelectOptions &options = {}) const {
        const std::vector<const char *> files = detail::texts(options.files);
        const tw_select_options raw = borrow(options, files);
        return Explanation(
            detail::create<tw_explanation>(tw_explain, get(), detail::text(test), &raw));
    }

    Explanation explain_saved(const std::string &test, const std::string &selection = "last") const {
        return Explanation(detail::create<tw_explanation>(tw_explain_saved, get(),
                                                          detail::text(test),
                                                          detail::text(selection)));
    }

    /// Returns the number of ids that are no known test.
    std::size_t ingest(const std::vector<tw_result> &results) const {
        std::size_t unmatched = 0;
        detail::check(tw_ingest(get(), results.data(), results.size(), &unmatched));
        return unmatched;
    }

    /// Returns the number of cases that are no known test.
    std::size_t ingest_junit(const std::vector<std::string> &files) const {
        std::size_t unmatched = 0;
        detail::check(tw_ingest_junit(get(), detail::texts(files).data(), files.size(), &unmatched));
        return unmatched;
    }

    std::string call(const std::string &name, const std::string &request = "{}") const {
        return detail::create<char>(tw_call, get(), detail::text(name), detail::text(request)).get();
    }

    const tw_workspace *get() const noexcept { return handle_.get(); }

private:
    explicit Workspace(detail::Owned<tw_workspace> handle) : handle_(std::move(handle)) {}

    static tw_select_options borrow(const SelectOptions &options,
                                    const std::vector<const char *> &files) {
        tw_select_options raw{};
        raw.size = sizeof raw;
        raw.changes = options.changes;
        raw.flags = options.flags;
        raw.files = files.empty() ? nullptr : files.data();
        raw.file_count = files.size();
        raw.base = detail::optional(options.base);
        raw.head = detail::optional(options.head);
        raw.manifest = detail::optional(options.manifest);
        raw.suite = detail::optional(options.suite);
        raw.semiring = options.semiring;
        raw.ordering = options.ordering;
        raw.max_tests = options.max_tests;
        raw.budget = options.budget;
        raw.shard_index = options.shard_index;
        raw.shard_count = options.shard_count;
        return raw;
    }

    detail::Owned<tw_workspace> handle_;
};

}  // namespace testwake

#endif  // TESTWAKE_HPP
