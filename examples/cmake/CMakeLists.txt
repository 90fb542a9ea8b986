cmake_minimum_required(VERSION 3.20)
project(shop C)

add_library(shop STATIC src/cart.c src/shipping.c src/tax.c)
target_include_directories(shop PUBLIC src)

enable_testing()
foreach(name cart shipping tax)
  add_executable(test_${name} tests/${name}.c)
  target_link_libraries(test_${name} PRIVATE shop)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()

# In your own project, include a copy of this file.
include(../../bindings/cmake/TestwakeAffected.cmake)
testwake_add_affected_target()
