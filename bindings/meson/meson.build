# Adds `meson compile test-affected`, which builds, then runs the tests that a change can affect.
testwake = find_program('testwake', native: true, required: false)
if testwake.found() and not meson.is_subproject()
  run_target('test-affected', command: [
    testwake, '-C', meson.project_source_root(),
    'run', '--runner', 'meson', '--build-dir', meson.project_build_root(),
  ])
endif
