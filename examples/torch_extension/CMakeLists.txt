cmake_minimum_required(VERSION 3.19)
project(clipped_sum CXX)
set(CMAKE_CXX_STANDARD 20)

set(SOC_VERSION "Ascend910B1" CACHE STRING "The chip")
set(ASCEND_CANN_PACKAGE_PATH "$ENV{ASCEND_HOME_PATH}")
include("${ASCEND_CANN_PACKAGE_PATH}/tools/tikcpp/ascendc_kernel_cmake/ascendc.cmake")

execute_process(COMMAND python -c "import torch, torch_npu; print(torch.__file__, torch_npu.__file__, sep=';', end='')"
    OUTPUT_VARIABLE packages COMMAND_ERROR_IS_FATAL ANY)
list(TRANSFORM packages REPLACE "__init__.py$" "include" OUTPUT_VARIABLE headers)
list(TRANSFORM packages REPLACE "__init__.py$" "lib" OUTPUT_VARIABLE libraries)

ascendc_library(kernels SHARED kernel.cpp)

add_library(binding SHARED binding.cpp)
target_include_directories(binding PRIVATE ${headers})
target_link_directories(binding PRIVATE ${libraries})
target_link_libraries(binding PRIVATE kernels c10 torch_cpu torch_npu)
