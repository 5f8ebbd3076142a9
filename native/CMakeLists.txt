cmake_minimum_required(VERSION 3.21)
project(ascsim_engine LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(Threads REQUIRED)

set(PACKAGE "${CMAKE_CURRENT_SOURCE_DIR}/../src/ascsim")
set(GENERATED "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(GLOB TABLE_SOURCES CONFIGURE_DEPENDS "${PACKAGE}/isa/*.py" "${PACKAGE}/isa/*/*.py" "${PACKAGE}/elements.py"
     templates/* generate.py)
add_custom_command(
    OUTPUT "${GENERATED}/stamp"
    BYPRODUCTS "${GENERATED}/tables.cpp" "${GENERATED}/tables.h" "${GENERATED}/lane_kernels.inc"
               "${GENERATED}/lane_ops.inc" "${GENERATED}/ascsim/shared_tables.h"
    COMMAND Python::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/generate.py" "${GENERATED}"
    DEPENDS ${TABLE_SOURCES}
    VERBATIM)
add_custom_target(tables DEPENDS "${GENERATED}/stamp")

include_directories(. "${GENERATED}" "${PACKAGE}/sdk/include")
# Without fused multiply-adds chosen by the compiler, every build gives the same bits.
add_compile_options(-Wall -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing -fsigned-char)

file(GLOB ENGINE_SOURCES CONFIGURE_DEPENDS */*.cpp units/*/*.cpp)
list(FILTER ENGINE_SOURCES EXCLUDE REGEX "kernels/kernels.cpp$")
# An instruction passes through small functions of many files, so linking them as one matters. Its symbols stay, for
# profilers and for the backtrace of a crash.
nanobind_add_module(_engine NOMINSIZE NOSTRIP LTO ${ENGINE_SOURCES} "${GENERATED}/tables.cpp")
add_dependencies(_engine tables)
# Reading these is half of each file's compile.
target_precompile_headers(_engine PRIVATE <algorithm> <atomic> <chrono> <deque> <functional> <list> <map> <memory> <numeric>
                          <optional> <ranges> <set> <span> <string> <unordered_map> <unordered_set> <vector>)
target_link_libraries(_engine PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Call sites are found by walking frame pointers from these entries.
set_source_files_properties(bindings/api.cpp bindings/vector_api.cpp host/suspending.cpp units/simt/block.cpp
                            PROPERTIES COMPILE_OPTIONS "-fno-omit-frame-pointer;-fno-optimize-sibling-calls")
# The table is one huge initialiser, which runs once and would take most of the link.
set_source_files_properties("${GENERATED}/tables.cpp" PROPERTIES COMPILE_OPTIONS "-O1;-fno-lto" SKIP_PRECOMPILE_HEADERS ON)

function(add_kernels name)
    add_library(kernels_${name} OBJECT kernels/kernels.cpp)
    add_dependencies(kernels_${name} tables)
    target_compile_definitions(kernels_${name} PRIVATE KERNELS=kernels_${name})
    target_compile_options(kernels_${name} PRIVATE ${ARGN})
    target_link_libraries(_engine PRIVATE kernels_${name})
    string(APPEND KERNEL_BUILDS "{\"${name}\", &kernels_${name}},")
    set(KERNEL_BUILDS "${KERNEL_BUILDS}" PARENT_SCOPE)
endfunction()

add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(_engine PRIVATE -msse4.2 -mpopcnt)
    # g++ would copy and clear a few hundred bytes by `rep`, which takes longer to start than the C library to finish.
    set(NO_REP -mmemcpy-strategy=libcall:-1:noalign -mmemset-strategy=libcall:-1:noalign)
    target_compile_options(_engine PRIVATE "$<$<CXX_COMPILER_ID:GNU>:${NO_REP}>" -fno-plt)
    add_kernels(avx2 -mavx2 -mfma -mf16c)
    add_kernels(avx512 -mavx512f -mavx512bw -mavx512vl -mavx512dq -mfma -mf16c)
endif()
set_source_files_properties(bindings/devices.cpp PROPERTIES COMPILE_DEFINITIONS "KERNEL_BUILDS=${KERNEL_BUILDS}")

# Batches preload it into other programs, so it takes none of the engine's sanitizers, and needs no C++ runtime.
add_library(_reads MODULE reads.cpp)
set_target_properties(_reads PROPERTIES PREFIX "")
target_compile_options(_reads PRIVATE -O2 -fno-exceptions -fno-sanitize=all)
target_link_options(_reads PRIVATE -fno-sanitize=all -Wl,--as-needed)
target_link_libraries(_reads PRIVATE ${CMAKE_DL_LIBS})

install(TARGETS _engine _reads LIBRARY DESTINATION ascsim/engine)
