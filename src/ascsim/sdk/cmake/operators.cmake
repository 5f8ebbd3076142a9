# Operator packages. Such a package holds only aclnn headers and stubs: ascsim builds host code and kernels when they are called.
set(ASCEND_AUTOGEN_PATH "${CMAKE_BINARY_DIR}/autogen")

function(npu_op_package name)
    cmake_parse_arguments(PARSE_ARGV 1 given "CONFIG" "TYPE;INSTALL_PATH" "")
    set(headers "${CMAKE_BINARY_DIR}/packages/${name}/include")
    add_custom_target(ascsim_package ALL VERBATIM COMMAND_EXPAND_LISTS
        COMMAND "${ASCSIM_HOME}/bin/ascsim-package" "${CMAKE_BINARY_DIR}/packages/${name}" "${CMAKE_CURRENT_SOURCE_DIR}"
            "$<TARGET_PROPERTY:ascsim_package,KERNELS>" "$<TARGET_PROPERTY:ascsim_package,HOST_SOURCES>")
    set_property(TARGET ascsim_package PROPERTY KERNELS "${CMAKE_CURRENT_SOURCE_DIR}/op_kernel")
    foreach(target binary package)
        add_custom_target(${target})
        add_dependencies(${target} ascsim_package)
    endforeach()
    if(given_TYPE STREQUAL "STATIC" OR given_TYPE STREQUAL "SHARED")
        if(NOT given_INSTALL_PATH)
            set(given_INSTALL_PATH "${CMAKE_BINARY_DIR}")
        endif()
        file(WRITE "${headers}/../${name}Config.cmake"
            "add_library(${name}::${name} INTERFACE IMPORTED)\n"
            "target_include_directories(${name}::${name} INTERFACE \"\${CMAKE_CURRENT_LIST_DIR}/../../../include\")\n")
        install(DIRECTORY "${headers}" DESTINATION "${given_INSTALL_PATH}")
        install(FILES "${headers}/../${name}Config.cmake" DESTINATION "${given_INSTALL_PATH}/lib/cmake/${name}")
    else()
        configure_file("${ASCSIM_HOME}/cmake/install.run.in" "${CMAKE_BINARY_DIR}/custom_opp_ascsim.run" @ONLY
            FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
        if(NOT given_INSTALL_PATH AND NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr/local")
            set(given_INSTALL_PATH "${CMAKE_INSTALL_PREFIX}")
        endif()
        if(given_INSTALL_PATH AND NOT given_INSTALL_PATH STREQUAL CMAKE_BINARY_DIR)
            add_custom_command(TARGET package POST_BUILD VERBATIM
                COMMAND "${CMAKE_COMMAND}" -E copy_directory "${headers}/.." "${given_INSTALL_PATH}/packages/${name}"
                COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_BINARY_DIR}/custom_opp_ascsim.run" "${given_INSTALL_PATH}")
        endif()
    endif()
endfunction()

function(npu_op_code_gen)
    cmake_parse_arguments(PARSE_ARGV 0 given "" "PACKAGE;OUT_DIR" "SRC;COMPILE_OPTIONS;JOIN_OP_DEF")
    ascsim_add_host_sources(${given_SRC})
endfunction()

function(ascsim_add_host_sources)
    foreach(source ${ARGN})
        get_filename_component(path "${source}" ABSOLUTE)
        set_property(TARGET ascsim_package APPEND PROPERTY HOST_SOURCES "${path}")
    endforeach()
endfunction()

# The target is there for the project's own commands to name, and is never built.
function(npu_op_library target kind)
    add_library(${target} STATIC EXCLUDE_FROM_ALL "${ASCSIM_HOME}/include/ascsim/host/entry.cpp")
    if(kind STREQUAL "TILING")
        ascsim_add_host_sources(${ARGN})
    endif()
endfunction()
function(npu_op_device_tiling_library target kind)
    npu_op_library(${target} DEVICE)
endfunction()

function(npu_op_kernel_library target)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "SRC_BASE;TILING_LIBRARY" "")
    get_filename_component(folder "${given_SRC_BASE}" ABSOLUTE)
    set_property(TARGET ascsim_package PROPERTY KERNELS "${folder}")
endfunction()

# ascsim reads the first two from the text of the CMake file, and a package always holds all its operators.
foreach(command npu_op_kernel_sources npu_op_kernel_options npu_op_package_add)
    function(${command})
    endfunction()
endforeach()
