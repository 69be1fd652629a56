cmake_minimum_required(VERSION 3.25)
project(xeprobe VERSION 0.2.0 DESCRIPTION "profiler for Intel GPUs" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# xeprobe looks for its worker, agent and virtual GPU beside its own executable.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_options(-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
add_compile_definitions(_GNU_SOURCE CL_TARGET_OPENCL_VERSION=300 XP_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

include(tests/sanitizers.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(elfutils REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(libdrm REQUIRED IMPORTED_TARGET libdrm)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
if(cmocka_VERSION VERSION_GREATER_EQUAL 2)
	# Debian 12's lacks the assertions that replace the deprecated ones.
	target_compile_definitions(PkgConfig::cmocka INTERFACE CMOCKA_DISABLE_DEPRECATION_WARNINGS)
endif()

# Adds every C file in the given folders to TARGET.
function(xp_sources target)
	list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
	file(GLOB sources CONFIGURE_DEPENDS ${patterns})
	target_sources(${target} PRIVATE ${sources})
endfunction()

# SOURCE takes in the files that follow with XP_EMBED, and finds their FOLDER in MACRO.
function(xp_embed source macro folder)
	set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}"
		COMPILE_DEFINITIONS ${macro}="${folder}")
endfunction()

# Makes each C file in tests/unit/FOLDER a cmocka program, linked with the libraries that follow.
function(xp_unit_tests folder)
	file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/${folder}/*.c)
	foreach(source ${sources})
		cmake_path(GET source STEM stem)
		add_executable(${folder}-${stem} ${source})
		target_link_libraries(${folder}-${stem} ${ARGN} PkgConfig::cmocka)
		set_target_properties(${folder}-${stem} PROPERTIES
			RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
		add_test(NAME unit/${folder}/${stem} COMMAND ${folder}-${stem})
	endforeach()
endfunction()

enable_testing()
foreach(folder common decoder injector injector/agent vgpu/eu vgpu user user/callpath
		user/timeline user/top user/export bpf ir libxeprobe examples tests scripts/benchmarks)
	add_subdirectory(${folder})
endforeach()
# Last, as it looks for the targets of the others.
add_subdirectory(packaging)
