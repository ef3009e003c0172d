# Each NAME_test.c is one cmocka program. The other files are helpers that they share.
file(GLOB_RECURSE programs CONFIGURE_DEPENDS *_test.c)
file(GLOB_RECURSE helpers CONFIGURE_DEPENDS *.c)
list(FILTER helpers EXCLUDE REGEX "_test\\.c$")
add_library(unit_helpers STATIC ${helpers})
target_link_libraries(unit_helpers PUBLIC amdcc_internal ${CMOCKA_LIBRARIES})
target_compile_definitions(unit_helpers PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
target_include_directories(unit_helpers PUBLIC .)

foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE unit_helpers)
    add_test(NAME unit/${name} COMMAND ${name})
endforeach()

# A locale with a decimal comma, for hosting_test.
add_custom_command(TARGET hosting_test POST_BUILD COMMAND localedef -i de_DE -f ISO-8859-1 ./de_DE)
set_tests_properties(unit/hosting_test PROPERTIES ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
