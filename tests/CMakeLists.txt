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

add_test(NAME circles COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.py $<TARGET_OBJECTS:amdcc_internal> COMMAND_EXPAND_LISTS)
