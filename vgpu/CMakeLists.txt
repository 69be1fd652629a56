# xp-xe-uapi gives <xe_drm.h>, and <drm.h> and <i915_drm.h> from libdrm.
if(NOT EXISTS "${XE_DRM_HEADER}")
	execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/xe-header OUTPUT_VARIABLE header
		OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
	set(XE_DRM_HEADER ${header} CACHE FILEPATH "xe_drm.h, of Linux 6.12 or later" FORCE)
endif()
cmake_path(GET XE_DRM_HEADER PARENT_PATH xe_headers)
add_library(xp-xe-uapi INTERFACE)
target_include_directories(xp-xe-uapi SYSTEM INTERFACE ${xe_headers} ${libdrm_INCLUDE_DIRS})

add_library(xp-vgpu STATIC devices.c namespace.c)
xp_sources(xp-vgpu drm engine memory)
target_link_libraries(xp-vgpu PUBLIC xp-eu xp-xe-uapi Threads::Threads)

add_executable(xeprobe-vgpu main.c)
target_link_libraries(xeprobe-vgpu xp-vgpu)
xp_unit_tests(vgpu xp-vgpu)
