load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "add",
    srcs = ["add.c"],
    hdrs = ["add.h"],
)

cc_library(
    name = "mul",
    srcs = ["mul.c"],
    hdrs = ["mul.h"],
    deps = [":add"],
)
