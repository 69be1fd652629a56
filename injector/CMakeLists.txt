add_library(xp-injector STATIC)
xp_sources(xp-injector rewrite tools)
target_link_libraries(xp-injector PUBLIC xp-decoder)

add_executable(xeprobe-worker)
xp_sources(xeprobe-worker worker)
target_link_libraries(xeprobe-worker xp-injector)
