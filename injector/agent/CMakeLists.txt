# nodelete: an OpenCL loader that is closed must not take the exit and fork handlers with it.
add_library(xeprobe-agent MODULE)
xp_sources(xeprobe-agent . level-zero opencl)
# The layer's headers include each other by paths that start inside this folder.
find_path(level_zero_headers ze_api.h PATH_SUFFIXES level_zero REQUIRED)
target_include_directories(xeprobe-agent SYSTEM PRIVATE ${level_zero_headers})
target_link_libraries(xeprobe-agent xp-common)
target_link_options(xeprobe-agent PRIVATE LINKER:-z,defs LINKER:-z,nodelete LINKER:-z,now
	LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
xp_unit_tests(agent)
