find_package(cmocka REQUIRED CONFIG)

# LLVM 19's tools judge the output. They are in one folder, under their plain names.
find_program(AMDCC_FILECHECK NAMES FileCheck-19 FileCheck REQUIRED)
file(REAL_PATH ${AMDCC_FILECHECK} filecheck)
cmake_path(GET filecheck PARENT_PATH LLVM_TOOLS)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
    cmake_path(GET suite PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
