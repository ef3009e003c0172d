/* The part of the allocation checker that runs the real instructions of each copy, spill, reload and call.
 *
 * A cell is a register or a dword of the frame, whole or one lane of it. Each starts with a token of its own. The
 * checker is not told where slots are: it learns a slot's cell from the first access, and each cell may only ever have
 * one owner. */
#include "regalloc/check/check.h"

#include "mir/build.h"
#include "support/hash.h"

typedef uint32_t Cell;
typedef uint64_t Token; /* The cell that it came from, above whatever has been added to it. A constant has no cell. */

enum {
    LANE_BITS = 7, /* One more than the lane, or 0 for all the active ones. */
    FIRST_FRAME_DWORD = REG_COUNT,
};

#define JUNK UINT64_MAX

typedef enum Owner {
    OWNER_TEMPORARIES,
    OWNER_LOWERING, /* Free to overwrite. */
    OWNER_LANES,    /* Its lanes have owners of their own. */
    OWNER_FIRST_SLOT,
} Owner;

typedef struct Claim {
    Cell cell;
    uint32_t owner;
} Claim;

typedef struct Write {
    Cell cell;
    Token token;
} Write;

struct LoweringCheck {
    const MirFunction *function;
    Arena *arena;
    uint32_t first_free_offset; /* In the frame, past the allocas. */
    VEC(Claim) claims;
    IdTable claim_ids;
    VEC(Cell) homes; /* By slot and bank; 0 until it is known. */
    BitWord lost_in_calls[BITSET_WORDS(REG_COUNT)];

    BlockId block;
    const MirInstr *pseudo;
    VEC(Write) writes;
    Write pointer; /* A frame address that earlier code in the block left in an SGPR. */
    bool scc;
};

static void require(const LoweringCheck *check, bool holds, const char *problem)
{
    if (!holds)
        fail_allocation_check(check->function, check->block, check->pseudo, problem);
}

static Cell whole(uint32_t index)
{
    return (index + 1) << LANE_BITS;
}

static uint32_t index_of(Cell cell)
{
    return (cell >> LANE_BITS) - 1;
}

static Token first_token(Cell cell)
{
    return (Token)cell << 32;
}

typedef struct ClaimKey {
    const LoweringCheck *check;
    Cell cell;
} ClaimKey;

static bool claim_matches(const void *data, uint32_t id)
{
    const ClaimKey *key = data;
    return key->check->claims.items[id].cell == key->cell;
}

/* Returns the cell's owner, which is `owner` if it had none. */
static uint32_t claim(LoweringCheck *check, Cell cell, uint32_t owner)
{
    uint32_t hash = hash_mix(0, cell);
    uint32_t id = id_table_find(&check->claim_ids, hash, claim_matches, &(ClaimKey){check, cell});
    if (id != ID_TABLE_MISSING)
        return check->claims.items[id].owner;
    id_table_add(check->arena, &check->claim_ids, hash, check->claims.count);
    vec_push(check->arena, &check->claims, (Claim){cell, owner});
    return owner;
}

LoweringCheck *lowering_check_new(const MirFunction *function, Arena *arena)
{
    LoweringCheck *check = arena_array(arena, LoweringCheck, 1);
    *check = (LoweringCheck){.function = function, .arena = arena, .first_free_offset = function->frame.size};
    vec_foreach (const MirBlock, block, &function->blocks)
        vec_foreach (const MirInstr, instr, &block->code)
            for (unsigned i = 0; i < (unsigned)instr->def_count + instr->use_count; i++)
                if (instr->operands[i].kind == MIR_TEMP)
                    claim(check, whole(instr->operands[i].reg), OWNER_TEMPORARIES);
    return check;
}

static Token read_cell(const LoweringCheck *check, Cell cell)
{
    vec_foreach (const Write, write, &check->writes)
        if (write->cell == cell)
            return write->token;
    return first_token(cell);
}

static void write_cell(LoweringCheck *check, Cell cell, Token token)
{
    vec_foreach (Write, write, &check->writes) {
        if (write->cell == cell) {
            write->token = token;
            return;
        }
    }
    vec_push(check->arena, &check->writes, (Write){cell, token});
}

/* One dword of the operand that starts at `operand`. */
static Token read_operand(const LoweringCheck *check, const MirOperand *operand, unsigned dword)
{
    if (operand->kind == MIR_IMMEDIATE)
        return (uint32_t)(operand_bits(mir_constant_operand(*operand)) >> 32 * dword);
    return operand->kind == MIR_ABSENT ? 0 : read_cell(check, whole(operand->reg + dword));
}

static const MirOperand *source(const MirInstr *instr, unsigned number)
{
    const MirOperand *operand = mir_uses(instr);
    while (number--)
        operand += mir_operand_size(operand, mir_uses(instr) + instr->use_count);
    return operand;
}

/* The part of a vector register or of the frame that an instruction reaches under the present exec. */
static Cell under_exec(const LoweringCheck *check, uint32_t index)
{
    Token exec = read_cell(check, whole(REG_EXEC));
    if (exec == first_token(whole(REG_EXEC)))
        return whole(index);
    require(check, exec <= UINT32_MAX && is_power_of_two(exec), "a spill runs under an unknown exec");
    return whole(index) + 1 + trailing_zeros(exec);
}

static void run_frame_access(LoweringCheck *check, const MirInstr *instr)
{
    const MirFunction *function = check->function;
    bool is_buffer = opcode_format(instr->opcode) == FORMAT_MUBUF;
    Token base = function->frame.base == REG_NULL ? 0 : first_token(whole(function->frame.base));
    Token distance = read_operand(check, source(instr, is_buffer ? 2 : 1), 0) - base;
    int64_t offset = (int64_t)(distance / abi_stack_scale(function->target)) + instr->modifiers.offset;
    require(check, distance <= UINT32_MAX && distance % abi_stack_scale(function->target) == 0 && offset % 4 == 0,
            "a spill's address is not in the frame");

    const MirOperand *data = instr->def_count ? mir_defs(instr) : source(instr, is_buffer ? 3 : 2);
    uint32_t dwords = opcode_info(instr->opcode)->bytes / 4U;
    require(check, offset >= check->first_free_offset && offset + 4 * (int64_t)dwords <= function->frame.size,
            "a spill's address is outside the spill area");
    for (uint32_t i = 0; i < dwords; i++) {
        Cell memory = under_exec(check, FIRST_FRAME_DWORD + (uint32_t)offset / 4 + i);
        Cell reg = under_exec(check, data->reg + i);
        write_cell(check, instr->def_count ? reg : memory, read_cell(check, instr->def_count ? memory : reg));
    }
}

static void run_call(LoweringCheck *check)
{
    for (unsigned reg = REG_VGPR0; reg < REG_COUNT; reg++)
        if (!mir_survives_calls(check->function, (Reg)reg))
            write_cell(check, whole(reg), JUNK);
    vec_foreach (Write, write, &check->writes)
        if (index_of(write->cell) < REG_VGPR0)
            write->token = JUNK;
}

/* The dword number `dword` of an ordinary instruction's results. */
static Token compute(LoweringCheck *check, const MirInstr *instr, unsigned dword)
{
    const MirOperand *uses = mir_uses(instr);
    Token first = read_operand(check, uses, 0);
    switch (instr->opcode) {
    case OP_S_MOV_B32:
    case OP_S_MOV_B64:
    case OP_V_MOV_B32:
    case OP_V_MOV_B64:
    case OP_V_ACCVGPR_MOV_B32:
    case OP_V_ACCVGPR_READ_B32:
    case OP_V_ACCVGPR_WRITE_B32:
        return read_operand(check, uses, dword);
    case OP_V_PK_MOV_B32:
        return read_operand(check, source(instr, dword), instr->modifiers.op_sel >> dword & 1U);
    case OP_V_SWAP_B32:
        return read_operand(check, &uses[dword], 0);
    case OP_V_XOR_B32:
        return first ^ read_operand(check, &uses[1], 0);
    case OP_V_READLANE_B32:
        return read_cell(check, whole(uses->reg) + 1 + uses[1].value);
    case OP_S_ADD_I32:
    case OP_S_ADDC_U32:
        return first + read_operand(check, &uses[1], 0) + (instr->opcode == OP_S_ADDC_U32 && check->scc);
    case OP_S_BITSET0_B32:
        return read_operand(check, &uses[1], 0) & ~((Token)1 << first);
    default:
        fail_allocation_check(check->function, check->block, instr, "the checker does not know this instruction");
    }
}

static void run(LoweringCheck *check, const MirInstr *instr)
{
    const MirOperand *uses = mir_uses(instr);
    if (instr->opcode == MIR_CALL) {
        run_call(check);
    } else if (opcode_is_vmem(instr->opcode)) {
        run_frame_access(check, instr);
    } else if (instr->opcode == OP_V_WRITELANE_B32) {
        write_cell(check, whole(mir_defs(instr)->reg) + 1 + uses[1].value, read_operand(check, uses, 0));
    } else if (instr->opcode == OP_S_BITCMP1_B32) {
        check->scc = read_operand(check, uses, 0) >> uses[1].value & 1;
    } else {
        Token results[2];
        require(check, instr->def_count <= COUNT_OF(results), "a move is too wide");
        for (unsigned i = 0; i < instr->def_count; i++)
            results[i] = compute(check, instr, i);
        for (unsigned i = 0; i < instr->def_count; i++)
            write_cell(check, whole(instr->operands[i].reg), results[i]);
        check->scc &= !opcode_is(instr->opcode, OPF_WRITES_SCC); /* Addresses don't carry. */
    }
}

static void claim_home(LoweringCheck *check, Reg reg, uint32_t slot, Cell cell)
{
    uint32_t number = slot * 3 + (reg_is_vgpr(reg) ? 1U : reg_is_agpr(reg) ? 2U : 0U);
    while (check->homes.count <= number)
        vec_push(check->arena, &check->homes, 0);
    if (!check->homes.items[number])
        check->homes.items[number] = cell;
    require(check, cell && check->homes.items[number] == cell, "a slot is not where it was before");

    bool is_lane = cell != whole(index_of(cell));
    require(check, is_lane == reg_is_scalar(reg), "an SGPR's slot must be one lane, and a VGPR's all of them");
    require(check,
            claim(check, cell, OWNER_FIRST_SLOT + number) == OWNER_FIRST_SLOT + number &&
                (!is_lane || claim(check, whole(index_of(cell)), OWNER_LANES) == OWNER_LANES),
            "a slot shares its place with something else");
}

/* Accounts for a write, by undoing it. */
static Token take(LoweringCheck *check, Cell cell)
{
    Token token = read_cell(check, cell);
    write_cell(check, cell, first_token(cell));
    return token;
}

/* The last cell to get the token. Earlier ones were on its way. */
static Cell find_spilled(const LoweringCheck *check, Reg reg)
{
    for (uint32_t i = check->writes.count; i-- > 0;) {
        const Write *write = &check->writes.items[i];
        if (write->token == first_token(whole(reg)) && write->cell != whole(reg))
            return write->cell;
    }
    return 0;
}

static void take_intended_effects(LoweringCheck *check)
{
    const MirInstr *pseudo = check->pseudo;
    for (unsigned i = 0; i < MAX(pseudo->def_count, pseudo->use_count); i++) {
        Reg reg = pseudo->operands[i].reg;
        if (pseudo->opcode == MIR_PARALLEL_COPY) {
            const MirOperand *use = &mir_uses(pseudo)[i];
            Token wanted = use->kind == MIR_IMMEDIATE ? use->value : first_token(whole(use->reg));
            require(check, take(check, whole(reg)) == wanted || use->kind == MIR_UNDEF, "a copy's moves are wrong");
        } else if (pseudo->opcode == MIR_RELOAD) {
            Token token = take(check, whole(reg));
            claim_home(check, reg, pseudo->detail + i, (uint32_t)token ? 0 : (Cell)(token >> 32));
        } else {
            Cell cell = find_spilled(check, reg);
            claim_home(check, reg, pseudo->detail + i, cell);
            take(check, cell);
        }
    }
}

/* Which VGPRs hold slots may not be known yet, so lowering_check_finish judges this. */
static void take_call_effects(LoweringCheck *check)
{
    vec_foreach (Write, write, &check->writes) {
        uint32_t index = index_of(write->cell);
        if (index < REG_COUNT && write->token == JUNK) {
            bitset_add(check->lost_in_calls, index);
            write->token = first_token(write->cell);
        }
    }
}

static bool is_scc_live(const LoweringCheck *check)
{
    const MirBlock *block = mir_block(check->function, check->block);
    for (const MirInstr *next = check->pseudo + 1; next < block->code.items + block->code.count; next++) {
        unsigned effects = is_added_by_allocation(next) ? 0 : mir_effects(check->function, next);
        if (effects & (READS_SCC | WRITES_SCC))
            return effects & READS_SCC;
    }
    return false;
}

/* Returns the frame address that is left in an SGPR, if any. */
static Write check_side_effects(LoweringCheck *check)
{
    Write pointer = {0};
    Cell base = check->function->frame.base == REG_NULL ? 0 : whole(check->function->frame.base);
    vec_foreach (const Write, write, &check->writes) {
        uint32_t index = index_of(write->cell);
        if (write->token == first_token(write->cell))
            continue;
        require(check,
                index != REG_EXEC && whole(index) != base &&
                    claim(check, whole(index), OWNER_LOWERING) == OWNER_LOWERING,
                "it overwrites something that is not its own");
        if (index < REG_VGPR0 && write->token >> 32 == base)
            pointer = *write;
    }
    return pointer;
}

void check_lowered(void *data, BlockId block, const MirInstr *pseudo, const MirInstr *code, uint32_t count)
{
    LoweringCheck *check = data;
    if (block != check->block)
        check->pointer = (Write){0};
    check->block = block;
    check->pseudo = pseudo;
    Write pointer = {0};
    for (unsigned scc = 0; scc < 2; scc++) {
        check->scc = scc;
        check->writes.count = 0;
        if (check->pointer.cell)
            write_cell(check, check->pointer.cell, check->pointer.token);
        for (uint32_t i = 0; i < count; i++)
            run(check, &code[i]);
        if (pseudo->opcode == MIR_CALL)
            take_call_effects(check);
        else
            take_intended_effects(check);
        pointer = check_side_effects(check);
        require(check, check->scc == scc || !is_scc_live(check), "it overwrites SCC");
    }
    check->pointer = pointer;
}

void lowering_check_finish(LoweringCheck *check)
{
    check->pseudo = NULL;
    vec_foreach (const Cell, home, &check->homes)
        require(check, !*home || index_of(*home) >= REG_COUNT || !bitset_has(check->lost_in_calls, index_of(*home)),
                "a call overwrites a slot");
}
