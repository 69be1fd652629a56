# An object library, because commands and views register themselves through the linker.
add_library(xp-user OBJECT)
xp_sources(xp-user binary cli collect output store views)
target_link_libraries(xp-user PUBLIC xp-injector PkgConfig::sqlite PkgConfig::libbpf PkgConfig::libdrm m)
set_source_files_properties(store/create.c PROPERTIES
	OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/store/schema.sql
	COMPILE_DEFINITIONS XP_SCHEMA_PATH="${CMAKE_CURRENT_SOURCE_DIR}/store/schema.sql")

add_executable(xeprobe main.c)
target_link_libraries(xeprobe xp-user)
xp_unit_tests(user xp-user)
