# A quick sample of each outside judge. docs/testing.md has the commands for longer runs.
function(add_judge name script)
    add_test(NAME judges/${name}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py --amdcc $<TARGET_FILE:amdcc> --jobs 1 ${ARGN})
    set_tests_properties(judges/${name} PROPERTIES LABELS judge ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
endfunction()

set(amdrun --amdrun $<TARGET_FILE:amdrun>)
set(cache --cache ${CMAKE_CURRENT_BINARY_DIR})

# Every case for each design of caches, and some for its other processors and modes.
foreach(cpu gfx700 gfx90a gfx940 gfx942 gfx1030 gfx1100 gfx1201)
    add_judge(memory_model/${cpu} memory_model --cpus ${cpu})
endforeach()
add_judge(memory_model/others memory_model --one-in 6 --cpus gfx803,gfx900,gfx908,gfx950,gfx1010,gfx1030+cumode,gfx1100+cumode,gfx1201+cumode)
add_judge(recheck recheck ${cache} --random 1 --flags=-verify)
add_judge(same_results same_results ${amdrun})
add_judge(csmith csmith_run ${amdrun} --count 4)

set(tangles ${CMAKE_CURRENT_BINARY_DIR}/tangles)
add_test(NAME judges/make_tangles COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make_tangles.py ${tangles} --count 4 --jobs 1)
set_tests_properties(judges/make_tangles PROPERTIES LABELS judge ENVIRONMENT PYTHONDONTWRITEBYTECODE=1
                     FIXTURES_SETUP tangles)
add_judge(tangles run_cases ${amdrun} ${tangles} --cpus gfx900,gfx1100)
set_tests_properties(judges/tangles PROPERTIES FIXTURES_REQUIRED tangles)

# The judges must be able to fail: on code without its waits, and on a fence that is too weak for the mode compared.
add_judge(recheck_finds_faults recheck ${cache} ${CMAKE_CURRENT_SOURCE_DIR}/unguarded.s --cpus gfx908)
set_tests_properties(judges/recheck_finds_faults PROPERTIES DEPENDS judges/recheck
                     PASS_REGULAR_EXPRESSION "no_wait:.*no_wait_states:.*early_read:.* 3 findings")
add_judge(memory_model_finds_faults memory_model --cpus gfx1030 --flags=-mattr=+cumode --only ^fence)
set_tests_properties(judges/memory_model_finds_faults PROPERTIES PASS_REGULAR_EXPRESSION "no buffer_gl0_inv")
