/* The late passes in order. Each one may add instructions, but none undoes what an earlier one established. */
#include "emit/finish/late.h"

/* A symbol's addend assumes that the additions follow their s_getpc_b64 as flattening left them. Only the waits for
 * writes of SGPRs can come between them. */
static void correct_addends(Code *code)
{
    vec_foreach (CodeBlock, block, &code->blocks) {
        int32_t inserted = 0;
        vec_foreach (Instr, instr, &block->instrs) {
            if (instr->opcode == OP_S_GETPC_B64)
                inserted = 0;
            else if (instr->opcode == OP_S_WAITCNT_DEPCTR)
                inserted += (int32_t)instr_size(code->target, instr);
            else if ((instr->marks & MARK_GLUED) && instr->sources[1].kind == OPERAND_SYMBOL)
                instr->addend += inserted;
        }
    }
}

static const char *late_problem(const Target *target, const Instr *instr)
{
    for (unsigned i = 0; i < MAX_INSTR_OPERANDS; i++)
        if (operand_footprint(instr->operands[i]) & instr->avoids)
            return "an instruction names a register that it is said to avoid";
    return instr->mods.variant == VARIANT_DUAL_Y ? NULL : instr_problem(target, instr);
}

static void verify_code(const Code *code)
{
    vec_foreach (const CodeBlock, block, &code->blocks) {
        vec_foreach (const Instr, instr, &block->instrs) {
            const char *problem = late_problem(code->target, instr);
            if (!problem)
                continue;
            Buffer text = {.arena = code->arena};
            instr_print(code->target, instr, NULL, &text);
            job_bug(code->arena->job, NO_PLACE, "%s: %.*s", problem, (int)text.length, text.bytes);
        }
    }
}

Code code_finish(const MirFunction *function, bool verify, Arena *arena, Arena *scratch)
{
    const Target *target = function->target;
    Arena before = *scratch;
    Code code = code_flatten(function, verify, arena, scratch);
    if (target->has_shift64_high_register_bug)
        code_avoid_shift_bug(&code, function->summary->own.vgprs, scratch);
    if (function->optimise && target->has_vopd)
        code_pair_dual_issue(&code, scratch);
    if (function->optimise && code.has_mfma && ir_is_entry_point(function->source))
        code_prioritise_products(&code, scratch);
    code_insert_waits(&code, function->optimise, scratch);
    if (target->may_replay)
        code_split_replayed_runs(&code, scratch);
    if (target->has_wait_state_hazards)
        code_insert_wait_states(&code, scratch);
    else
        code_fix_interlocks(&code, scratch);
    if (target->has_sgpr_read_hazard)
        code_guard_sgpr_reads(&code, scratch);
    if (target->needs_export_priority)
        code_set_export_priority(&code, scratch);
    if (function->optimise && target->has_clauses)
        code_form_clauses(&code, scratch);
    if (function->optimise && target->has_delay_alu)
        code_insert_delays(&code, scratch);
    if (function->summary->preloaded_dwords)
        code_add_preload_fallback(&code, function->summary);

    if (!code_lay_out(&code)) {
        code_relay_far_branches(&code, scratch);
        if (target->has_gfx1010_hazards) /* No other hazard comes from a branch. */
            code_fix_interlocks(&code, scratch);
        if (!code_lay_out(&code))
            job_bug(arena->job, NO_PLACE, "a relayed branch is still out of reach");
    }
    if (target->has_mask_write_hazard || target->has_sgpr_read_hazard)
        correct_addends(&code);
    if (verify)
        verify_code(&code);
    arena_rewind(scratch, &before);
    return code;
}
