add_subdirectory(programs)

# Each NAME_fuzzer.c is a libFuzzer target. It is always compiled, so that it can't rot, and linked only on request:
# docs/testing.md has the commands.
option(AMDCC_FUZZERS "Link the libFuzzer targets, which needs clang" OFF)
file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.c)
foreach(fuzzer IN LISTS fuzzers)
    cmake_path(GET fuzzer STEM name)
    if(AMDCC_FUZZERS)
        add_executable(${name} ${fuzzer})
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${name} OBJECT ${fuzzer})
    endif()
    target_link_libraries(${name} PRIVATE amdcc_internal)
endforeach()

# This one builds the emulator's state itself, so it could compile and still be broken.
add_executable(amdrun_replay amdrun_fuzzer.c replay.c ${PROJECT_SOURCE_DIR}/src/cli/files.c)
target_link_libraries(amdrun_replay PRIVATE amdcc_internal)
add_test(NAME fuzz/amdrun_seeds
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/amdrun_seeds.py $<TARGET_FILE:amdcc> seeds $<TARGET_FILE:amdrun_replay>)

add_test(NAME fuzz/llvm_stress COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/stress.sh $<TARGET_FILE:amdcc> 0 35)
