/* Turns allocated machine IR into physical instructions, in blocks that fall through wherever they can.
 *
 * Afterwards a block starts only at a branch's target or after a branch, and only inline assembly's lead to
 * empty ones. */
#include "emit/finish/late.h"
#include "ir/loads.h"
#include "mir/build.h"
#include "mir/passes.h"
#include "target/abi.h"

/* How control leaves a block of the machine IR, once empty blocks are bypassed. */
typedef struct Exit {
    BlockId condition_target; /* NO_BLOCK if there is no conditional branch, and likewise for `jump_target`. */
    BlockId jump_target;
    bool is_inverted;
} Exit;

typedef struct Flattener {
    const MirFunction *function;
    const Target *target;
    Code *code;
    bool verify;
    Place place;       /* Of what is appended. */
    BlockId *stand_in; /* For an empty block, one that it leads to; for any other, itself. */
} Flattener;

/* Instructions. */

/* The first dword of any but a temporary or an immediate. A register alone stands for all that its type needs. */
static NOT_INLINED Footprint lower_rare_operand(Code *code, const MirOperand *operand, const MirOperand *end,
                                                Instr *instr, Operand *out)
{
    const OpcodeInfo *info = opcode_info(instr->opcode);
    ptrdiff_t slot = out - instr->operands;
    OperandType type = slot < MAX_DEFS ? info->defs[slot] : info->sources[slot - MAX_DEFS];
    if (operand->kind == MIR_ABSENT)
        return 0;
    if (operand->kind == MIR_SYMBOL) {
        vec_push(code->arena, &code->symbols, operand->value);
        instr->addend = 0;
        *out = operand_symbol(operand->value, RELOC_ABS32_LO);
        return 0;
    }
    bool is_alone = operand->kind == MIR_REGISTER && type != OT_B32 && mir_operand_size(operand, end) == 1;
    *out = operand_register(operand->reg, is_alone ? MAX(operand_type_dwords(type, code->target->wave_size), 1) : 1);
    return operand_footprint(*out);
}

/* Those past `full` only tell the allocator about registers that the opcode implies. */
static inline Footprint lower_operands(Code *code, const MirOperand *at, const MirOperand *end, Instr *instr,
                                       Operand *out, const Operand *full)
{
    Footprint named = 0;
    for (; at != end; at++) {
        if (at->flags & MIR_JOINED) {
            named |= (Footprint)1 << footprint_bit((unsigned)out[-1].reg + out[-1].dwords++);
        } else if (out == full) {
            break;
        } else if (at->kind == MIR_TEMP) {
            named |= (Footprint)1 << footprint_bit(at->reg);
            out->reg = at->reg;
            out->kind = OPERAND_REGISTER;
            out++->dwords = 1;
        } else if (at->kind == MIR_IMMEDIATE) {
            out->kind = OPERAND_CONSTANT;
            out->widening = at->reg;
            out++->value = at->value;
        } else {
            named |= lower_rare_operand(code, at, end, instr, out++);
        }
    }
    return named;
}

static void mark_access(const MirInstr *from, Instr *to)
{
    Format format = opcode_format(from->opcode);
    if (from->flags & MIR_APART)
        to->marks |= MARK_APART;
    if (format == FORMAT_FLAT && from->access.space != SPACE_FLAT)
        to->marks |= MARK_GLOBAL;
    if (format == FORMAT_SMEM && from->access.space == SPACE_GLOBAL) {
        to->marks |= load_has_freedom(from->access, LOAD_TRAILS_STORES) ? 0 : MARK_WRITTEN_LATER;
        to->marks |= load_has_freedom(from->access, LOAD_TRAILS_RELEASES) ? 0 : MARK_RELEASED_LATER;
    }
}

static inline void lower_instr(Code *code, const MirInstr *from, Instr *to)
{
    const OpcodeInfo *info = opcode_info(from->opcode);
    const MirOperand *uses = mir_uses(from);
    Operand *defs = to->operands, *sources = defs + MAX_DEFS;
    instr_start(to, from->opcode, from->place, &from->modifiers);
    Footprint named = lower_operands(code, mir_defs(from), uses, to, defs, defs + info->def_count);
    named |= lower_operands(code, uses, uses + from->use_count, to, sources, sources + instr_source_count(to));
    if (from->flags & (MIR_IS_SPILL | MIR_IS_RELOAD))
        to->note = from->flags & MIR_IS_SPILL ? NOTE_SPILL : NOTE_RELOAD;
    if (info->format == FORMAT_SMEM || info->format >= FORMAT_DS)
        mark_access(from, to);
    else
        shrink_instr(code->target, to);
    instr_summarise(code, to, named);
}

static void append(Flattener *flattener, Instr instr)
{
    Code *code = flattener->code;
    if (instr_has_symbol(&instr))
        vec_push(code->arena, &code->symbols, instr.sources[1].value);
    else
        instr.place = flattener->place;
    vec_push(code->arena, &vec_last(&code->blocks).instrs, instr);
}

static void expand_symbol_address(Flattener *flattener, const MirInstr *instr)
{
    Reg pair = mir_defs(instr)->reg;
    Relocation low = instr->flags & MIR_THROUGH_GOT ? RELOC_GOTPCREL32_LO : RELOC_REL32_LO;
    append(flattener, (Instr){.opcode = OP_S_GETPC_B64, .defs = {operand_register(pair, 2)}});
    int32_t addend = (int32_t)instr->detail;
    if (flattener->target->has_unsigned_pc) {
        Operand top = operand_register((Reg)(pair + 1), 1);
        append(flattener, (Instr){.opcode = OP_S_SEXT_I32_I16, .marks = MARK_GLUED, .defs = {top}, .sources = {top}});
        addend += 4;
    }
    for (unsigned half = 0; half < 2; half++) {
        Operand reg = operand_register((Reg)(pair + half), 1);
        append(flattener, (Instr){.opcode = half ? OP_S_ADDC_U32 : OP_S_ADD_U32,
                                  .marks = MARK_GLUED,
                                  .addend = addend + (half ? 12 : 4),
                                  .defs = {reg},
                                  .sources = {reg, operand_symbol(mir_uses(instr)->value, low + half)}});
    }
}

static void append_wait(Flattener *flattener, unsigned events)
{
    Instr wait = instr_with_immediate(OP_S_WAITCNT, events);
    wait.marks = MARK_SOFT_WAIT;
    append(flattener, wait);
}

static void append_jump(Flattener *flattener, Reg pair)
{
    append(flattener, (Instr){.opcode = OP_S_SETPC_B64, .sources = {operand_register(pair, 2)}});
}

static void expand_return(Flattener *flattener, const MirInstr *instr)
{
    bool is_entry_point = ir_is_entry_point(flattener->function->source);
    if (is_entry_point && !instr->use_count) {
        append(flattener, (Instr){.opcode = OP_S_ENDPGM});
        return;
    }
    /* The caller, or the epilogue that the driver puts after a shader, expects nothing to be pending. */
    append_wait(flattener, WAIT_RESULTS);
    if (!is_entry_point)
        append_jump(flattener, ABI_RETURN_ADDRESS);
}

/* Does what the trap handler would have: interrupts the host, with this queue's doorbell and a request to abort it. */
static void abort_queue(Flattener *flattener)
{
    enum {
        GET_DOORBELL = 128,
        INTERRUPT = 1,
        ABORT = 1 << 10 /* Above the doorbell's number. */
    };
    Operand doorbell = operand_register(SGPR(0), 1), m0 = operand_register(REG_M0, 1);
    append(flattener, instr_unary(OP_S_SENDMSG_RTN_B32, doorbell, operand_constant(GET_DOORBELL)));
    append(flattener, instr_binary(OP_S_AND_B32, doorbell, doorbell, operand_constant(ABORT - 1)));
    append(flattener, instr_binary(OP_S_OR_B32, m0, doorbell, operand_constant(ABORT)));
    append(flattener, instr_with_immediate(OP_S_SENDMSG, INTERRUPT));
}

static void expand_trap(Flattener *flattener, const MirInstr *trap)
{
    enum {
        TRAP_ID = 2,
        HALT_FATALLY = 5
    };
    const Target *target = flattener->target;
    bool has_handler = target->os == OS_AMDHSA;
    if (trap->use_count && mir_uses(trap)->reg != SGPR(0))
        append(flattener,
               instr_unary(OP_S_MOV_B64, operand_register(SGPR(0), 2), operand_register(mir_uses(trap)->reg, 2)));
    if (has_handler)
        append(flattener, instr_with_immediate(OP_S_TRAP, TRAP_ID));
    if (has_handler && target->has_trap2_nop_bug)
        abort_queue(flattener);
    if (!has_handler || target->has_trap2_nop_bug)
        append(flattener, instr_with_immediate(OP_S_SETHALT, HALT_FATALLY));
    /* Even if a debugger resumes the wave, it must not go on with what has been overwritten. */
    append(flattener, (Instr){.opcode = OP_S_ENDPGM});
}

static _Noreturn void reject(const Flattener *flattener, const MirInstr *instr, const char *problem)
{
    Buffer text = {.arena = flattener->code->arena};
    mir_print_instr(flattener->function, instr, &text);
    job_bug(text.arena->job, instr->place, "%s: %.*s", problem, (int)text.length, text.bytes);
}

static bool emits_nothing(const MirInstr *instr)
{
    return instr->opcode == MIR_ENTRY || instr->opcode == MIR_BODY || instr->opcode == MIR_BODY_END ||
           instr->opcode == MIR_SCHEDULE_BARRIER || instr->opcode == MIR_SCHEDULE_GROUP;
}

static NOT_INLINED void expand_pseudo(Flattener *flattener, const MirInstr *instr)
{
    flattener->place = instr->place;
    switch (instr->opcode) {
    case MIR_SYMBOL_ADDRESS:
        expand_symbol_address(flattener, instr);
        break;
    case MIR_CALL:
        append(flattener, instr_unary(OP_S_SWAPPC_B64, operand_register(ABI_RETURN_ADDRESS, 2),
                                      operand_register(mir_uses(instr)->reg, 2)));
        break;
    case MIR_TAIL_CALL: /* It may be a return, where a function has musttail calls. */
        append_wait(flattener, WAIT_RESULTS);
        append_jump(flattener, mir_uses(instr)->reg);
        break;
    case MIR_RETURN:
        expand_return(flattener, instr);
        break;
    case MIR_TRAP:
        expand_trap(flattener, instr);
        break;
    case MIR_WAIT:
        append_wait(flattener, instr->detail);
        break;
    case MIR_INLINE_ASM:
        expand_inline_assembly(flattener->function, instr, flattener->code);
        break;
    default:
        reject(flattener, instr, "allocation left a pseudo-instruction");
    }
}

/* Without its conditional branch. */
static uint32_t straight_length(const MirBlock *block)
{
    return block->code.count - (block->edges[WAVE].successor_count == 2);
}

/* Allocation ties only a swap's first result. Returns the swap's new place. */
static NOT_INLINED Instr *tie_second_result(Flattener *flattener, Instr *swap)
{
    if (swap->sources[0].reg == swap->defs[1].reg)
        return swap;
    Instr tied = *swap;
    tied.sources[0] = tied.defs[1];
    *swap = instr_unary(OP_V_MOV_B32, swap->defs[1], swap->sources[0]);
    swap->place = flattener->place = tied.place;
    append(flattener, tied);
    return &vec_last(&vec_last(&flattener->code->blocks).instrs);
}

static NOT_INLINED void append_block(Flattener *flattener, const MirBlock *block)
{
    Code *code = flattener->code;
    InstrVec *out = &vec_last(&code->blocks).instrs;
    const MirInstr *instr = block->code.items;
    for (uint32_t left = straight_length(block); left; left--, instr++) {
        if (mir_is_pseudo(instr)) {
            if (!emits_nothing(instr))
                expand_pseudo(flattener, instr);
            out = &vec_last(&code->blocks).instrs;
            continue;
        }
        vec_reserve(code->arena, out, 1);
        Instr *lowered = &out->items[out->count++];
        lower_instr(code, instr, lowered);
        if (opcode_is(instr->opcode, OPF_SWAPS))
            lowered = tie_second_result(flattener, lowered);
        const char *problem = flattener->verify ? instr_problem(code->target, lowered) : NULL;
        if (problem)
            reject(flattener, instr, problem);
    }
}

/* Control flow. */

static BlockId resolve(const Flattener *flattener, BlockId block)
{
    BlockId *stand_in = flattener->stand_in;
    while (stand_in[block] != block)
        block = stand_in[block] = stand_in[stand_in[block]];
    return block;
}

static bool is_empty(const MirBlock *block)
{
    for (uint32_t i = 0, length = straight_length(block); i < length; i++)
        if (!emits_nothing(&block->code.items[i]))
            return false;
    return true;
}

/* Backwards, so that a branch around empty blocks counts as empty too. Of an empty cycle, one block stays. */
static void bypass_empty_blocks(Flattener *flattener)
{
    const MirFunction *function = flattener->function;
    for (BlockId id = 0; id < function->blocks.count; id++)
        flattener->stand_in[id] = id;
    for (uint32_t i = function->layout.count; i-- > 1;) {
        BlockId id = function->layout.items[i];
        if (id >= CACHED_BLOCKS)
            prefetch_lines(mir_block(function, id - 2 * PREFETCH_LEAD)->code.items, 2);
        const MirEdges *edges = &mir_block(function, id)->edges[WAVE];
        if (!edges->successor_count || !is_empty(mir_block(function, id)))
            continue;
        BlockId next = resolve(flattener, edges->successors[0]);
        if (next == resolve(flattener, edges->successors[edges->successor_count - 1]))
            flattener->stand_in[id] = next;
    }
}

static Exit plan_exit(const Flattener *flattener, const MirBlock *block, BlockId next)
{
    const MirEdges *edges = &block->edges[WAVE];
    Exit exit = {NO_BLOCK, NO_BLOCK, false};
    if (!edges->successor_count)
        return exit;
    BlockId taken = resolve(flattener, edges->successors[0]);
    BlockId other = resolve(flattener, edges->successors[edges->successor_count - 1]);
    if (taken != other) {
        if (taken == next)
            return (Exit){other, NO_BLOCK, true};
        exit = (Exit){taken, NO_BLOCK, false};
    }
    exit.jump_target = other == next ? NO_BLOCK : other;
    return exit;
}

/* There is room for what the later passes usually add. */
static void start_block(Flattener *flattener, uint32_t length, bool is_branch_target)
{
    Code *code = flattener->code;
    uint32_t capacity = length + (code->target->has_delay_alu ? length / 2 + 1 : (length + 2) / 4);
    CodeBlock block = {.instrs = {arena_array(code->arena, Instr, capacity), 0, capacity},
                       .is_branch_target = is_branch_target};
    vec_push(code->arena, &code->blocks, block);
}

static uint32_t length_without_markers(const MirBlock *block)
{
    return block->code.count - (block->has_lanes ? MIN(block->code.count, 2U) : 0);
}

static bool has_branch(Exit exit)
{
    return exit.condition_target != NO_BLOCK || exit.jump_target != NO_BLOCK;
}

static void append_branch(Code *code, Opcode opcode, BlockId target, Place place)
{
    InstrVec *instrs = &vec_last(&code->blocks).instrs;
    vec_reserve(code->arena, instrs, 1);
    Instr *branch = &instrs->items[instrs->count++];
    instr_start(branch, opcode, place, &(Modifiers){0});
    branch->sources[0] = operand_label(target);
}

static void append_exit(Flattener *flattener, const MirBlock *block, Exit exit)
{
    if (exit.condition_target != NO_BLOCK) {
        const MirInstr *branch = &vec_last(&block->code);
        append_branch(flattener->code, exit.is_inverted ? opcode_inverted(branch->opcode) : branch->opcode,
                      exit.condition_target, branch->place);
    }
    if (exit.jump_target == NO_BLOCK)
        return;
    if (exit.condition_target != NO_BLOCK)
        start_block(flattener, 1, false);
    append_branch(flattener->code, OP_S_BRANCH, exit.jump_target, NO_PLACE);
}

Code code_flatten(const MirFunction *function, bool verify, Arena *arena, Arena *scratch)
{
    uint32_t block_count = function->blocks.count;
    Code code = {.arena = arena, .target = function->target, .source = function->source};
    Flattener flattener = {function, function->target, &code,
                           verify,   NO_PLACE,         arena_array(scratch, BlockId, block_count)};
    bypass_empty_blocks(&flattener);

    BlockId *order = arena_array(scratch, BlockId, block_count + 1);
    uint32_t count = 0;
    vec_foreach (const BlockId, id, &function->layout)
        if (flattener.stand_in[*id] == *id)
            order[count++] = *id;
    order[count] = NO_BLOCK;

    Exit *exits = arena_array(scratch, Exit, count);
    BitWord *targets = bitset_new(scratch, block_count);
    for (uint32_t i = 0; i < count; i++) {
        exits[i] = plan_exit(&flattener, mir_block(function, order[i]), order[i + 1]);
        if (exits[i].condition_target != NO_BLOCK)
            bitset_add(targets, exits[i].condition_target);
        if (exits[i].jump_target != NO_BLOCK)
            bitset_add(targets, exits[i].jump_target);
    }

    vec_reserve(arena, &code.blocks, count);
    uint32_t *labels = arena_array(scratch, uint32_t, block_count);
    for (uint32_t first = 0, end; first < count; first = end) {
        uint32_t length = length_without_markers(mir_block(function, order[first]));
        for (end = first + 1; end < count && !has_branch(exits[end - 1]) && !bitset_has(targets, order[end]); end++)
            length += length_without_markers(mir_block(function, order[end]));
        length += exits[end - 1].condition_target == NO_BLOCK && exits[end - 1].jump_target != NO_BLOCK;
        labels[order[first]] = code.blocks.count;
        start_block(&flattener, length, bitset_has(targets, order[first]));
        for (uint32_t i = first; i < end; i++) {
            mir_prefetch(function, order[i]);
            append_block(&flattener, mir_block(function, order[i]));
        }
        append_exit(&flattener, mir_block(function, order[end - 1]), exits[end - 1]);
    }

    vec_foreach (const CodeBlock, block, &code.blocks) {
        Instr *branch = block_branch(block);
        if (branch && !(branch->marks & MARK_FIXED_PLACE))
            branch->sources[0].value = labels[branch->sources[0].value];
    }
    return code;
}
