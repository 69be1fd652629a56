add_library(xp-injector STATIC worker/job.c)
xp_sources(xp-injector rewrite tools verify)
target_link_libraries(xp-injector PUBLIC xp-decoder)

add_executable(xeprobe-worker worker/describe.c worker/main.c)
target_link_libraries(xeprobe-worker xp-injector)
