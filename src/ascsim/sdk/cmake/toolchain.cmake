# Makes ordinary C++ targets fit to be loaded by ascsim, and links their executables with its driver.
get_filename_component(ASCSIM_HOME "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(ASCEND_CANN_PACKAGE_PATH "${ASCSIM_HOME}" CACHE PATH "The toolkit")
list(APPEND CMAKE_MODULE_PATH "${ASCSIM_HOME}/cmake")
get_property(ASCSIM_IS_PROBE GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT ASCSIM_IS_PROBE)
    # The -D and -I of `ascsim run`. They are in the rules themselves, since a project may replace CMAKE_CXX_FLAGS.
    if(DEFINED ENV{ASCSIM_FLAGS})
        set(ASCSIM_ASC_FLAGS "\"@$ENV{ASCSIM_FLAGS}.asc\"")
        set(ASCSIM_CXX_FLAGS "\"@$ENV{ASCSIM_FLAGS}.cxx\"")
        set(CMAKE_C_COMPILE_OBJECT
            "<CMAKE_C_COMPILER> <DEFINES> <INCLUDES> <FLAGS> ${ASCSIM_CXX_FLAGS} -fPIC -o <OBJECT> -c <SOURCE>")
    endif()
    set(CMAKE_CXX_COMPILE_OBJECT
        "<CMAKE_CXX_COMPILER> -g1 -gdwarf-4 <DEFINES> <INCLUDES> <FLAGS> ${ASCSIM_CXX_FLAGS} -fPIC -fno-omit-frame-pointer -isystem \"${ASCSIM_HOME}/include\" -o <OBJECT> -c <SOURCE>")
    set(CMAKE_CXX_LINK_EXECUTABLE "\"${ASCSIM_HOME}/bin/bisheng\" <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
    set(CMAKE_CXX_CREATE_SHARED_LIBRARY
        "\"${ASCSIM_HOME}/bin/bisheng\" -shared <LINK_FLAGS> <SONAME_FLAG><TARGET_SONAME> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
    set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
endif()

function(ascendc_compile_definitions)
    target_compile_definitions(${ARGV})
endfunction()
function(ascendc_compile_options)
    target_compile_options(${ARGV})
endfunction()
function(ascendc_include_directories)
    target_include_directories(${ARGV})
endfunction()