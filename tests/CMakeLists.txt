# Each tests/e2e/test_*.py is one test. Debian's python3 is named because others lack its modules.
file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script ${scripts})
	cmake_path(GET script STEM stem)
	string(REPLACE test_ e2e/ name ${stem})
	add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest -v ${stem}
		WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
	set_tests_properties(${name} PROPERTIES TIMEOUT 1200
		ENVIRONMENT XEPROBE_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# Each tests/programs/*.c is a client of the GPU for those tests to run.
file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
foreach(program ${programs})
	cmake_path(GET program STEM stem)
	add_executable(program-${stem} ${program})
	target_link_libraries(program-${stem} -Wl,--as-needed xp-common OpenCL ze_loader
		PkgConfig::libdrm Threads::Threads ${CMAKE_DL_LIBS} m)
	set_target_properties(program-${stem} PROPERTIES OUTPUT_NAME ${stem}
		RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
endforeach()

add_executable(footprints tools/footprints.c)
target_link_libraries(footprints xp-decoder)
set_target_properties(footprints PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(library drift no_locks sample_clblast save_source strict_layer)
	add_library(${library} MODULE tools/${library}.c)
	set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

add_library(xp-shallow-bind OBJECT EXCLUDE_FROM_ALL tools/shallow_bind.c)

add_subdirectory(fuzz)
