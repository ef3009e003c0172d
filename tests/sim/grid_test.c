/* Groups that are resident together. */
#include <stdlib.h>

#include "harness.h"

enum {
    GROUPS = 5
};

static void groups_wait_for_each_other(void **state)
{
    (void)state;
    static const char *const cpus[] = {"gfx803", "gfx90a", "gfx1100"};
    static const char *const kernels[] = {"by_barrier", "by_polling", "by_semaphore"};
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        Bytes code = build_file(cpus[i], "grid.ll");
        for (size_t k = 0; k < COUNT_OF(kernels); k++) {
            Run run = {0};
            launch_groups(&run, code, kernels[k], GROUPS, 1);
            expect_done(&run, cpus[i], kernels[k]);
            for (unsigned group = 0; group + 1 < GROUPS; group++)
                assert_int_equal(run.buffer[64 + group], 101 + group);
        }
        Run run = {0};
        launch_groups(&run, code, "by_barrier", GROUPS - 1, 1);
        expect_fault(&run, "deadlock: the wave waits for global wave sync", cpus[i], "a group too few");
        free(code.bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(groups_wait_for_each_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
