cmake_minimum_required(VERSION 3.16)
project(affected C)

find_package(testwake 0.1 REQUIRED)

add_executable(affected affected.c)
target_link_libraries(affected PRIVATE testwake::testwake)
