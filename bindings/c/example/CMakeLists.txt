cmake_minimum_required(VERSION 3.16)
project(hello C)

find_package(Throng REQUIRED)
add_executable(hello hello.c)
target_link_libraries(hello Throng::Throng)
