load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "add_test",
    size = "small",
    srcs = ["add_test.c"],
    deps = ["//lib:add"],
)

cc_test(
    name = "mul_test",
    size = "small",
    srcs = ["mul_test.c"],
    deps = ["//lib:mul"],
)

test_suite(
    name = "suite",
    visibility = ["//:__pkg__"],
)
