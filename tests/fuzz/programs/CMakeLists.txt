file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(random_programs ${sources} ${PROJECT_SOURCE_DIR}/src/cli/files.c)
target_compile_definitions(random_programs PRIVATE _POSIX_C_SOURCE=200809L)
target_compile_options(random_programs PRIVATE -O2) # The interpreter takes most of the time.
target_link_libraries(random_programs PRIVATE amdcc_internal)
add_test(NAME fuzz/random_programs COMMAND random_programs 0 500)
add_test(NAME fuzz/assembled_programs
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/assemble.sh $<TARGET_FILE:random_programs> $<TARGET_FILE:amdcc> 0 59)
