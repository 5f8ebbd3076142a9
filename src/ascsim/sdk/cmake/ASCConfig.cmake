# find_package(ASC): offers the language ASC, which ascsim's driver compiles.
include("${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake")
set(ASCEND_CANN_PACKAGE_PATH "${ASCSIM_HOME}")
include("${CMAKE_CURRENT_LIST_DIR}/operators.cmake")
