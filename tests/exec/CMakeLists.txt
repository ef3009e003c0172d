add_subdirectory(expansions)
# Each .ir file below here is one test; harness.c says how.
add_executable(exec_harness harness.c ${PROJECT_SOURCE_DIR}/src/cli/files.c)
target_link_libraries(exec_harness PRIVATE amdcc_internal)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.ir)
foreach(file IN LISTS files)
    string(REGEX REPLACE "\\.ir$" "" name ${file})
    add_test(NAME exec/${name} COMMAND exec_harness ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endforeach()
