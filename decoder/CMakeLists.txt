add_library(xp-decoder STATIC)
xp_sources(xp-decoder .)
target_link_libraries(xp-decoder PUBLIC xp-common PkgConfig::elfutils PkgConfig::yaml
	${CMAKE_DL_LIBS} Threads::Threads
	-l:libstdc++.so.6) # for its demangler
xp_unit_tests(decoder xp-decoder)
