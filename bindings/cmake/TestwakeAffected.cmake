# testwake_add_affected_target([NAME <target>] [ARGS <argument>...])
#
# Adds a target, `test-affected` by default, that builds the project and then runs the tests that
# a change can affect. ARGS go to `testwake run`. Set TESTWAKE_PROGRAM if testwake is not on PATH.
# Without testwake the project still configures, and only this target fails.

include_guard(GLOBAL)

function(testwake_add_affected_target)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "NAME" "ARGS")
  if(given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "testwake_add_affected_target takes NAME and ARGS, not: ${given_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT given_NAME)
    set(given_NAME test-affected)
  endif()

  # An installed copy of this file is three or four folders below its prefix.
  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  find_program(TESTWAKE_PROGRAM testwake PATHS "${here}/../../../bin" "${here}/../../../../bin"
    DOC "The testwake program")
  if(NOT TESTWAKE_PROGRAM)
    add_custom_target(${given_NAME}
      COMMAND "${CMAKE_COMMAND}" -E echo "testwake was not found: install it, or set TESTWAKE_PROGRAM"
      COMMAND "${CMAKE_COMMAND}" -E false
      VERBATIM)
    return()
  endif()

  add_custom_target(${given_NAME}
    COMMAND "${TESTWAKE_PROGRAM}" run --runner ctest --build-dir "${CMAKE_BINARY_DIR}" ${given_ARGS}
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    COMMENT "Running the tests that a change can affect"
    USES_TERMINAL
    VERBATIM)
endfunction()
