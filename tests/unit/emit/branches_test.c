/* Far branches reach their labels through islands, and gfx1010's bad offset is padded away. */
#include "emit/finish/late.h"
#include "ir/module.h"
#include "testing.h"

enum {
    BLOCKS = 40
};

typedef struct Fixture {
    Arena arena;
    Target target;
    Code code;
} Fixture;

static void set_up(Fixture *fixture, Job *job, const char *cpu)
{
    Text culprit;
    fixture->arena = (Arena){.job = job};
    assert_null(target_init(&fixture->target, text_from(cpu), TEXT(""), OS_AMDHSA, &culprit));
    fixture->code = (Code){.arena = &fixture->arena, .target = &fixture->target};
}

/* It starts with an s_sleep that tells its number. */
static void add_block(Code *code, uint32_t length, uint32_t target)
{
    CodeBlock block = {0};
    vec_push(code->arena, &block.instrs, instr_with_immediate(OP_S_SLEEP, code->blocks.count));
    while (block.instrs.count < length - 1)
        vec_push(code->arena, &block.instrs, (Instr){.opcode = OP_V_NOP});
    vec_push(code->arena, &block.instrs, instr_branch(OP_S_CBRANCH_SCC0, target));
    vec_push(code->arena, &code->blocks, block);
}

/* Follows jumps from a block's start to the first other instruction. */
static const Instr *destination(const Code *code, uint32_t label)
{
    for (;;) {
        const InstrVec *instrs = &code->blocks.items[label].instrs;
        if (instrs->count && instrs->items[0].opcode != OP_S_BRANCH)
            return instrs->items;
        label = instrs->count ? instrs->items[0].sources[0].value : label + 1;
    }
}

static void relay(Job *job, void *data)
{
    Fixture fixture;
    set_up(&fixture, job, "gfx900");
    Code *code = &fixture.code;
    const uint32_t *lengths = data;
    uint32_t targets[BLOCKS], length = 0;
    for (uint32_t i = 0; i < BLOCKS; i++) {
        targets[i] = (i * 17 + 39) % BLOCKS;
        add_block(code, lengths[i % 3], targets[i]);
        length += lengths[i % 3];
    }
    assert_false(code_lay_out(code));
    code_relay_far_branches(code, &fixture.arena);
    assert_true(code_lay_out(code));

    uint32_t branches = 0, visited = 0;
    for (uint32_t label = 0; label < code->blocks.count;) {
        const CodeBlock *block = &code->blocks.items[label++];
        const Instr *branch = block_branch(block);
        visited += block->instrs.count;
        if (branch && branch->opcode == OP_S_BRANCH) {
            label = branch->sources[0].value;
            visited--;
        } else if (branch) {
            const Instr *first = destination(code, branch->sources[0].value);
            assert_int_equal(first->opcode, OP_S_SLEEP);
            assert_int_equal(first->sources[0].value, targets[branches++]);
        }
    }
    assert_int_equal(branches, BLOCKS);
    assert_int_equal(visited, length);
}

static void far_branches_keep_their_targets(void **state)
{
    (void)state;
    expect_job_succeeds(relay, (uint32_t[]){3000, 2, 5000});
    expect_job_succeeds(relay, (uint32_t[]){4096, 4096, 4096});
    expect_job_succeeds(relay, (uint32_t[]){2, 40000, 2});
}

static void overfill_island(Job *job, void *data)
{
    (void)data;
    const uint32_t branches = 6100;
    Fixture fixture;
    set_up(&fixture, job, "gfx900");
    IrModule *module = ir_new_module(&fixture.arena);
    fixture.code.source = ir_new_function(module, ir_add_global(module, TEXT("f"), NO_PLACE), &(IrSignature){0}, 0);
    for (uint32_t i = 0; i <= 2 * branches; i++)
        add_block(&fixture.code, i == branches ? 40000 : 2, i < branches ? branches + 1 + i : i);
    assert_false(code_lay_out(&fixture.code));
    code_relay_far_branches(&fixture.code, &fixture.arena);
}

static void too_many_far_labels_are_refused(void **state)
{
    (void)state;
    expect_job_fails(overfill_island, NULL, "over 6000 distant places");
}

static void relay_past_gws(Job *job, void *data)
{
    (void)data;
    const uint32_t words_to_island = 16384;
    Fixture fixture;
    set_up(&fixture, job, "gfx900");
    Code *code = &fixture.code;
    add_block(code, 2, 2);
    add_block(code, 40000, 1);
    add_block(code, 2, 2);
    Instr *gws = &code->blocks.items[1].instrs.items[words_to_island - 4];
    gws[0] = (Instr){.opcode = OP_DS_GWS_SEMA_V};
    gws[1] = instr_with_immediate(OP_S_WAITCNT, 0);
    assert_false(code_lay_out(code));
    code_relay_far_branches(code, &fixture.arena);
    assert_ptr_equal(&vec_last(&code->blocks.items[1].instrs), &gws[1]);
}

static void no_island_parts_gws_from_its_wait(void **state)
{
    (void)state;
    expect_job_succeeds(relay_past_gws, NULL);
}

static void pad(Job *job, void *data)
{
    (void)data;
    Fixture fixture;
    set_up(&fixture, job, "gfx1010");
    Code *code = &fixture.code;
    /* Padding the second branch gives the first one the bad offset. */
    add_block(code, 2, 3);
    add_block(code, 2, 4);
    add_block(code, 0x3c, 0);
    add_block(code, 3, 0);
    add_block(code, 2, 0);
    assert_true(code_lay_out(code));
    const CodeBlock *blocks = code->blocks.items;
    assert_int_equal(blocks[3].offset - blocks[1].offset, 0x40 * 4);
    assert_int_equal(blocks[4].offset - blocks[2].offset, 0x40 * 4);
}

static void offset_3f_is_avoided(void **state)
{
    (void)state;
    expect_job_succeeds(pad, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(far_branches_keep_their_targets),
        cmocka_unit_test(too_many_far_labels_are_refused),
        cmocka_unit_test(no_island_parts_gws_from_its_wait),
        cmocka_unit_test(offset_3f_is_avoided),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
