add_library(xp-common STATIC)
xp_sources(xp-common .)
xp_unit_tests(common xp-common)
