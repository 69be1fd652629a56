add_library(xp-eu STATIC)
xp_sources(xp-eu .)
target_link_libraries(xp-eu PUBLIC xp-decoder Threads::Threads m)
# Results must be those of the source's own operations, in the rounding mode of the moment.
set(float_options -ffp-contract=off -fno-math-errno -fno-trapping-math)
target_compile_options(xp-eu PRIVATE ${float_options})

# The loops over lanes are built once for each level of the instruction set.
foreach(level baseline avx2)
	add_library(xp-eu-${level} OBJECT)
	xp_sources(xp-eu-${level} lanes)
	target_compile_definitions(xp-eu-${level} PRIVATE XP_EU_LEVEL=${level})
	target_compile_options(xp-eu-${level} PRIVATE ${float_options} -O3 -g1 -fno-strict-aliasing)
	target_sources(xp-eu PRIVATE $<TARGET_OBJECTS:xp-eu-${level}>)
endforeach()
# The generic tuning copies 32 bytes in two halves, which a load of all 32 then has to wait for.
target_compile_options(xp-eu-avx2 PRIVATE -march=x86-64-v3 -mtune=icelake-server)

xp_unit_tests(eu xp-eu)
add_executable(run-code ${PROJECT_SOURCE_DIR}/tests/tools/run_code.c)
target_link_libraries(run-code xp-eu)
set_target_properties(run-code PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
