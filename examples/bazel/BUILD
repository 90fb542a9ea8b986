load("@testwake//:defs.bzl", "testwake")

# Defines //:affected and //:explain.
testwake(tests = ["//tests:suite"])
