#include "examples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* All examples run in one kernel, each storing v1 to a row of its own. */
void check_examples(const char *cpu, const Example *examples, size_t count)
{
    const char *wait = strstr(cpu, "gfx12") ? "s_wait_alu 0\n" : "";
    Bytes body = {0};
    FILE *out = open_memstream(&body.bytes, &body.size);
    for (size_t i = 0; i < count; i++)
        (void)fprintf(out,
                      "v_mov_b32 v1, 0x11112222\ns_mov_b32 s8, %#x\ns_mov_b32 s9, %#x\ns_mov_b32 s10, %#x\n%s"
                      "v_mov_b32 v2, s8\nv_mov_b32 v3, s9\nv_mov_b32 v4, s10\ns_nop 7\n%s\ns_waitcnt 0\nv_nop\n"
                      "s_mov_b32 s11, %zu\ns_nop 7\nbuffer_store_dword v1, v20, s[20:23], s11 offen\n",
                      examples[i].a, examples[i].b, examples[i].c, wait, examples[i].code, 256 * (i + 1));
    assert_int_equal(fclose(out), 0);
    Run run;
    run_body(&run, cpu, body.bytes);
    expect_done(&run, cpu, "the examples");
    for (size_t i = 0; i < count; i++) {
        uint32_t found = run.buffer[64 * (i + 1) + examples[i].lane];
        if (found != examples[i].v1)
            fail_msg("on %s:\n%s\ngives %#x, not %#x", cpu, examples[i].code, found, examples[i].v1);
    }
    free(body.bytes);
}

static void check_pairs_with(void (*run_with)(Run *, const char *, const char *), const Pair *pairs, size_t count)
{
    for (const Pair *pair = pairs; pair < pairs + count; pair++) {
        const char *open = strchr(pair->body, '{'), *bar = strchr(open, '|'), *close = strchr(bar, '}');
        for (const char *choice = open; choice != close; choice = choice == open ? bar : close) {
            char body[1024];
            int length = (int)((choice == open ? bar : close) - choice - 1);
            (void)snprintf(body, sizeof body, "%.*s%.*s%s", (int)(open - pair->body), pair->body, length, choice + 1,
                           close + 1);
            Run run;
            run_with(&run, pair->cpu, body);
            if (choice == open)
                expect_fault(&run, pair->cause, pair->cpu, body);
            else
                expect_done(&run, pair->cpu, body);
        }
    }
}

void check_pairs(const Pair *pairs, size_t count)
{
    check_pairs_with(run_body, pairs, count);
}

void check_pairs_in_two_waves(const Pair *pairs, size_t count)
{
    check_pairs_with(run_body_twice, pairs, count);
}
