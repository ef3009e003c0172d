# Each .ir file below here is one test; harness.c says how.
add_executable(exec_harness harness.c ${PROJECT_SOURCE_DIR}/src/cli/files.c)
target_link_libraries(exec_harness PRIVATE amdcc_internal)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.ir)
foreach(file IN LISTS files)
    string(REGEX REPLACE "\\.ir$" "" name ${file})
    add_test(NAME exec/${name} COMMAND exec_harness ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endforeach()
add_test(NAME exec/lower/legalise/huge_integers
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/lower/legalise/huge_integers.py $<TARGET_FILE:exec_harness> 129 224 512)

# Each C file in a subfolder is one too, for what needs thousands of values.
add_library(exec_kernel STATIC kernel.c)
target_link_libraries(exec_kernel PUBLIC unit_helpers)
target_include_directories(exec_kernel PUBLIC .)
file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER programs INCLUDE REGEX /)
foreach(program IN LISTS programs)
    cmake_path(GET program STEM stem)
    string(REGEX REPLACE "\\.c$" "" name ${program})
    add_executable(exec_${stem} ${program})
    target_link_libraries(exec_${stem} PRIVATE exec_kernel)
    add_test(NAME exec/${name} COMMAND exec_${stem})
endforeach()
