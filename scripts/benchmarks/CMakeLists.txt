add_executable(benchmark-suite suite.c)
target_link_libraries(benchmark-suite xp-common OpenCL)
