project('shop', 'c', meson_version: '>= 1.0')

shop = declare_dependency(
  link_with: static_library('shop', 'src/cart.c', 'src/shipping.c', 'src/tax.c'),
  include_directories: 'src',
)

foreach name : ['cart', 'shipping', 'tax']
  test(name, executable('test_' + name, 'tests' / name + '.c', dependencies: shop))
endforeach

# Adds `meson compile test-affected`, which builds, then runs the tests that a change can affect.
testwake = find_program('testwake', native: true, required: false)
if testwake.found() and not meson.is_subproject()
  run_target('test-affected', command: [
    testwake, '-C', meson.project_source_root(),
    'run', '--runner', 'meson', '--build-dir', meson.project_build_root(),
  ])
endif
