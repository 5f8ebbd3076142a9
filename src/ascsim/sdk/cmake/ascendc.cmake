# ascendc_library: kernels that the host launches with ACLRT_LAUNCH_KERNEL.
include("${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake")
enable_language(ASC)
include(GNUInstallDirs)
if(NOT TARGET host_intf_pub)
    add_library(host_intf_pub INTERFACE)
endif()

function(ascendc_library target kind)
    add_library(${target} ${kind} ${ARGN})
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE ASC)
    set(folder "${CMAKE_BINARY_DIR}/include/${target}")
    file(MAKE_DIRECTORY "${folder}")
    target_compile_options(${target} PRIVATE "--ascsim-headers=${folder}")
    target_include_directories(${target} PUBLIC "${folder}")
    # The compiler writes each kernel's header, so the library's users must wait for it.
    add_custom_target(${target}_compiled)
    add_dependencies(${target}_compiled ${target})
    add_library(${target}_headers INTERFACE)
    add_dependencies(${target}_headers ${target}_compiled)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<BUILD_INTERFACE:${target}_headers>)
    # Projects install only their program, and expect the library beside it.
    install(TARGETS ${target})
    install(DIRECTORY "${folder}" TYPE INCLUDE OPTIONAL)
endfunction()

