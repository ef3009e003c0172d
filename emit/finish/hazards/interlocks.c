/* From GFX10 the hardware checks dependences itself, with a few gaps. Each gap has an instruction that closes it, and
 * this puts one on every path where the gap is open.
 *
 * Across a call or a return, the side that is entered assumes the worst about GFX10's gaps, which seldom costs
 * anything. GFX11's would cost an instruction every time, so the side that leaves closes those. */
#include "emit/finish/late.h"

typedef enum Event {
    EXEC_READ = 1 << 0, /* By anything but a VALU. */
    LDS_ACCESS = 1 << 1,
    VMEM_ACCESS = 1 << 2,
    LDS_THEN_BRANCH = 1 << 3,
    VMEM_THEN_BRANCH = 1 << 4,
    ACCESSES = LDS_ACCESS | VMEM_ACCESS | LDS_THEN_BRANCH | VMEM_THEN_BRANCH,
    VALU_EXEC_WRITE = 1 << 5,
} Event;

enum {
    ATOMIC_DENORM_STATES = 3,
    TRANS_WINDOW = 6,       /* The VALUs after a transcendental one that may not read its result. */
    FORWARDING_HISTORY = 3, /* The VALUs before a write of exec whose results it endangers. */
    FORWARDING_WINDOW = 8,  /* The VALUs after that write that are at risk. */
    SCALAR_WORDS = BITSET_WORDS(REG_EXEC_HI + 1),
    VECTOR_WORDS = BITSET_WORDS(REG_AGPR0 - REG_VGPR0)
};

typedef struct ScalarSet {
    BitWord words[SCALAR_WORDS];
} ScalarSet;

/* By VgprIndex. */
typedef struct VectorSet {
    BitWord words[VECTOR_WORDS];
} VectorSet;

/* A zeroed one has no gap open. Each countdown is a mask of low bits, so two states merge with a plain `or`. */
typedef struct Gaps {
    ScalarSet read_by_memory;
    ScalarSet read_by_smem;
    ScalarSet read_as_mask;
    VectorSet trans_results[2]; /* The latest first. */
    VectorSet wmma_result;
    VectorSet recent_results[FORWARDING_HISTORY];
    VectorSet results_before_exec;
    VectorSet results_after_exec;
    uint8_t trans_countdowns[2];
    uint8_t forwarding_countdown;
    uint8_t denorm_countdown;
    uint8_t events;
    bool has_wmma_result;
} Gaps;

/* Without the padding at the end. */
#define GAPS_SIZE (offsetof(Gaps, has_wmma_result) + 1)

typedef struct Fixer {
    const Code *code;
    const Target *target;
    Arena *scratch;
    Gaps **at_entry; /* NULL where no gap is open. */
    Gaps gaps;
    EditVec *edits;
    uint32_t index;
} Fixer;

/* Sets. */

static void add_scalars(ScalarSet *set, Operand operand)
{
    if (operand_is_scalar(operand))
        bitset_add_registers(set->words, operand);
}

static void add_scalar_sources(ScalarSet *set, const Instr *instr)
{
    for (unsigned i = 0; i < MAX_SOURCES; i++)
        add_scalars(set, instr->sources[i]);
    if (opcode_is(instr->opcode, OPF_READS_EXEC))
        add_scalars(set, operand_register(REG_EXEC, 2));
    if (opcode_is(instr->opcode, OPF_READS_M0))
        add_scalars(set, operand_register(REG_M0, 1));
}

static bool writes_any(const ScalarSet *set, const Instr *instr)
{
    for (unsigned i = 0; i < MAX_DEFS; i++)
        if (operand_is_scalar(instr->defs[i]) && bitset_has_any_register(set->words, instr->defs[i]))
            return true;
    return opcode_is(instr->opcode, OPF_WRITES_EXEC) && bitset_has(set->words, REG_EXEC);
}

/* A VOPD pair is one instruction, so these look at both halves. */
static void add_results(VectorSet *set, const Instr *instr)
{
    for (unsigned half = 0; half < instr_halves(instr); half++) {
        for (unsigned i = 0; i < MAX_DEFS; i++) {
            Operand def = instr[half].defs[i];
            for (unsigned dword = 0; operand_is_vgpr(def) && dword < def.dwords; dword++)
                bitset_add(set->words, vgpr_index(def.reg).number + dword);
        }
    }
}

static bool has_any(const VectorSet *set, Operand operand)
{
    if (operand_is_vgpr(operand))
        for (unsigned i = 0; i < operand.dwords; i++)
            if (bitset_has(set->words, vgpr_index(operand.reg).number + i))
                return true;
    return false;
}

static bool reads_any(const VectorSet *set, const Instr *instr)
{
    for (unsigned half = 0; half < instr_halves(instr); half++)
        for (unsigned i = 0; i < MAX_SOURCES; i++)
            if (has_any(set, instr[half].sources[i]))
                return true;
    return false;
}

static bool is_empty(const BitWord *words, unsigned count)
{
    BitWord any = 0;
    for (unsigned i = 0; i < count; i++)
        any |= words[i];
    return !any;
}

/* What each kind of instruction opens and closes. */

static void forget_valu_results(Fixer *fixer)
{
    Gaps *gaps = &fixer->gaps;
    if (gaps->trans_countdowns[0] | gaps->trans_countdowns[1]) {
        memset(gaps->trans_results, 0, sizeof gaps->trans_results);
        gaps->trans_countdowns[0] = gaps->trans_countdowns[1] = 0;
    }
    if (fixer->target->has_partial_forwarding_hazard) {
        memset(gaps->recent_results, 0, sizeof gaps->recent_results);
        gaps->results_before_exec = gaps->results_after_exec = (VectorSet){0};
        gaps->forwarding_countdown = 0;
    }
}

static void track_trans_results(Gaps *gaps, const Instr *valu)
{
    for (unsigned i = 0; i < 2; i++) {
        if (gaps->trans_countdowns[i] == 1)
            gaps->trans_results[i] = (VectorSet){0};
        gaps->trans_countdowns[i] >>= 1;
    }
    if (!opcode_is(valu->opcode, OPF_TRANS))
        return;
    gaps->trans_results[1] = gaps->trans_results[0];
    gaps->trans_countdowns[1] = gaps->trans_countdowns[0];
    gaps->trans_results[0] = (VectorSet){0};
    add_results(&gaps->trans_results[0], valu);
    gaps->trans_countdowns[0] = (uint8_t)low_mask(TRANS_WINDOW);
}

static void track_forwarding(Gaps *gaps, const Instr *valu)
{
    memmove(gaps->recent_results + 1, gaps->recent_results, (FORWARDING_HISTORY - 1) * sizeof(VectorSet));
    gaps->recent_results[0] = (VectorSet){0};
    add_results(&gaps->recent_results[0], valu);
    gaps->forwarding_countdown >>= 1;
    if (gaps->forwarding_countdown)
        add_results(&gaps->results_after_exec, valu);
    else
        gaps->results_before_exec = gaps->results_after_exec = (VectorSet){0};
}

static void track_valu(Fixer *fixer, const Instr *instr)
{
    const Target *target = fixer->target;
    const OpcodeInfo *info = opcode_info(instr->opcode);
    Gaps *gaps = &fixer->gaps;
    gaps->read_by_memory = (ScalarSet){0};
    gaps->denorm_countdown = 0;
    if (gaps->events && operand_is_scalar(instr->defs[0]))
        gaps->events &= (uint8_t)~EXEC_READ;
    if (instr->opcode != OP_V_NOP)
        gaps->events &= (uint8_t)~VALU_EXEC_WRITE;
    if (target->has_cmpx_permlane_hazard && (info->flags & OPF_COMPARE) && instr_writes_exec(instr))
        gaps->events |= VALU_EXEC_WRITE;

    if (gaps->has_wmma_result)
        gaps->wmma_result = (VectorSet){0};
    gaps->has_wmma_result = info->flags & OPF_WMMA;
    if (gaps->has_wmma_result)
        add_results(&gaps->wmma_result, instr);

    if (target->has_trans_use_hazard)
        track_trans_results(gaps, instr);
    if (target->has_partial_forwarding_hazard)
        track_forwarding(gaps, instr);
}

static void track_memory(Fixer *fixer, const Instr *instr)
{
    Gaps *gaps = &fixer->gaps;
    Format format = opcode_format(instr->opcode);
    forget_valu_results(fixer);
    if (fixer->target->has_atomic_denorm_hazard && format != FORMAT_DS && opcode_is(instr->opcode, OPF_ATOMIC))
        gaps->denorm_countdown = (uint8_t)low_mask(ATOMIC_DENORM_STATES);
    if (!fixer->target->has_gfx1010_hazards)
        return;
    add_scalar_sources(&gaps->read_by_memory, instr);
    if (format == FORMAT_FLAT || format == FORMAT_EXP)
        return;
    /* Only a real access takes the place of the one before it. */
    if (opcode_is(instr->opcode, OPF_LOAD | OPF_STORE | OPF_ATOMIC))
        gaps->events &= (uint8_t)~ACCESSES;
    gaps->events |= format == FORMAT_DS ? LDS_ACCESS : VMEM_ACCESS;
}

static void track_depctr(Fixer *fixer, uint32_t counts)
{
    Gaps *gaps = &fixer->gaps;
    if (!(counts & DEP_SALU_SGPR_WRITE))
        gaps->events &= (uint8_t)~EXEC_READ;
    if (!(counts & DEP_MEMORY_SOURCE_READ))
        gaps->read_by_memory = (ScalarSet){0};
    if (!(counts & DEP_VALU_VGPR_WRITE))
        forget_valu_results(fixer);
}

static void track_waitcnt(Fixer *fixer, uint32_t counts)
{
    fixer->gaps.denorm_countdown = 0;
    if (!fixer->target->has_gfx1010_hazards)
        return;
    if (!counts)
        fixer->gaps.read_by_memory = (ScalarSet){0};
    if (!waitcnt_unpack(fixer->target, (uint16_t)counts).counts[LGKMCNT])
        fixer->gaps.read_by_smem = (ScalarSet){0};
}

static void assume_unknown_code(Fixer *fixer)
{
    const Target *target = fixer->target;
    Gaps *gaps = &fixer->gaps;
    if (target->has_gfx1010_hazards) {
        gaps->read_by_memory = gaps->read_by_smem = (ScalarSet){{UINT64_MAX, UINT64_MAX}};
        gaps->events |= EXEC_READ | ACCESSES;
    }
    if (target->has_cmpx_permlane_hazard)
        gaps->events |= VALU_EXEC_WRITE;
    if (target->has_atomic_denorm_hazard)
        gaps->denorm_countdown = (uint8_t)low_mask(ATOMIC_DENORM_STATES);
}

static void track_salu(Fixer *fixer, const Instr *instr)
{
    Gaps *gaps = &fixer->gaps;
    if (instr->opcode == OP_S_WAITCNT_DEPCTR) {
        track_depctr(fixer, instr->sources[0].value);
    } else if (instr->opcode == OP_S_WAITCNT) {
        track_waitcnt(fixer, instr->sources[0].value);
    } else if (instr->opcode == OP_S_WAITCNT_VSCNT) {
        if (instr->sources[0].reg == REG_NULL && !instr->sources[1].value)
            gaps->events &= (uint8_t)~ACCESSES;
    } else if (instr->opcode == OP_S_SWAPPC_B64) {
        assume_unknown_code(fixer);
    } else if (opcode_is(instr->opcode, OPF_BRANCH)) {
        gaps->events |= (uint8_t)((gaps->events & LDS_ACCESS ? LDS_THEN_BRANCH : 0) |
                                  (gaps->events & VMEM_ACCESS ? VMEM_THEN_BRANCH : 0));
    } else if (instr->defs[0].kind == OPERAND_REGISTER || opcode_format(instr->opcode) == FORMAT_SOPC) {
        gaps->read_by_smem = (ScalarSet){0};
    }

    if (fixer->target->has_partial_forwarding_hazard && instr_writes_exec(instr)) {
        for (unsigned i = 0; i < FORWARDING_HISTORY; i++)
            for (unsigned word = 0; word < VECTOR_WORDS; word++)
                gaps->results_before_exec.words[word] |= gaps->recent_results[i].words[word];
        if (!is_empty(gaps->results_before_exec.words, VECTOR_WORDS))
            gaps->forwarding_countdown = (uint8_t)low_mask(FORWARDING_WINDOW);
    }
}

static void track(Fixer *fixer, const Instr *instr)
{
    Gaps *gaps = &fixer->gaps;
    Opcode opcode = instr->opcode;
    if (opcode_is_valu(opcode)) {
        track_valu(fixer, instr);
        return;
    }
    gaps->denorm_countdown >>= opcode == OP_S_NOP ? MIN(instr->sources[0].value + 1, ATOMIC_DENORM_STATES) : 1;
    if (opcode_is_salu(opcode))
        track_salu(fixer, instr);
    else if (opcode_format(opcode) != FORMAT_SMEM)
        track_memory(fixer, instr);
    else if (fixer->target->has_gfx1010_hazards)
        add_scalar_sources(&gaps->read_by_smem, instr);
    if (fixer->target->has_gfx1010_hazards &&
        (opcode_is(opcode, OPF_READS_EXEC) || instr_reads(instr, operand_register(REG_EXEC, 2))))
        gaps->events |= EXEC_READ;
}

/* Fixes. */

static void insert(Fixer *fixer, Instr fix)
{
    edit_insert(fixer->scratch, fixer->edits, fixer->index, fix);
    track(fixer, &fix);
}

static void insert_depctr(Fixer *fixer, unsigned dependences)
{
    if (dependences)
        insert(fixer, instr_depctr(dependences));
}

static bool reads_unready_result(const Gaps *gaps, const Instr *valu)
{
    for (unsigned i = 0; i < 2; i++)
        if (gaps->trans_countdowns[i] && reads_any(&gaps->trans_results[i], valu))
            return true;
    return gaps->forwarding_countdown && reads_any(&gaps->results_before_exec, valu) &&
           reads_any(&gaps->results_after_exec, valu);
}

static bool permutes_lanes(Opcode opcode)
{
    return opcode == OP_V_PERMLANE16_B32 || opcode == OP_V_PERMLANEX16_B32 || opcode == OP_V_PERMLANE64_B32 ||
           opcode == OP_V_PERMLANE16_VAR_B32 || opcode == OP_V_PERMLANEX16_VAR_B32;
}

/* A sparse product's index counts as one. */
static bool has_factor_in(const VectorSet *set, const Instr *wmma)
{
    return has_any(set, wmma->sources[0]) || has_any(set, wmma->sources[1]) ||
           (opcode_is(wmma->opcode, OPF_SPARSE) && has_any(set, wmma->sources[2]));
}

static void fix_valu(Fixer *fixer, const Instr *instr)
{
    const Gaps *gaps = &fixer->gaps;
    if (reads_unready_result(gaps, instr))
        insert_depctr(fixer, DEP_VALU_VGPR_WRITE);
    if ((gaps->events & VALU_EXEC_WRITE) && permutes_lanes(instr->opcode))
        insert(fixer, instr_unary(OP_V_MOV_B32, instr->sources[0], instr->sources[0]));
    if (gaps->has_wmma_result && opcode_is(instr->opcode, OPF_WMMA) && has_factor_in(&gaps->wmma_result, instr))
        insert(fixer, (Instr){.opcode = OP_V_NOP});
    if (!fixer->target->has_gfx1010_hazards)
        return;
    if (writes_any(&gaps->read_by_smem, instr))
        insert(fixer, instr_unary(OP_S_MOV_B32, operand_register(REG_NULL, 1), operand_constant(0)));
    if ((gaps->events & EXEC_READ) && instr_writes_exec(instr))
        insert_depctr(fixer, DEP_SALU_SGPR_WRITE);
}

/* What to wait for if it overwrites an SGPR that a VALU has read as a lane mask. Only a scalar write closes that gap.
 */
static unsigned track_masks(Gaps *gaps, const Instr *instr)
{
    const OpcodeInfo *info = opcode_info(instr->opcode);
    bool is_valu = opcode_is_valu(instr->opcode);
    unsigned dependences = 0;
    for (unsigned i = 0; i < MAX_DEFS && (is_valu || opcode_is_salu(instr->opcode)); i++) {
        Operand def = instr->defs[i];
        if (!operand_is_scalar(def) || !bitset_has_any_register(gaps->read_as_mask.words, def))
            continue;
        dependences = DEP_SGPR_WRITES;
        for (unsigned dword = 0; !is_valu && dword < def.dwords; dword++)
            bitset_remove(gaps->read_as_mask.words, def.reg + dword);
    }
    for (unsigned i = 0; i < info->source_count; i++)
        if (info->sources[i] == OT_MASK && instr->sources[i].reg != REG_EXEC)
            add_scalars(&gaps->read_as_mask, instr->sources[i]);
    return dependences;
}

static void close_before_leaving(Fixer *fixer, const Instr *instr)
{
    const Gaps *gaps = &fixer->gaps;
    if (gaps->has_wmma_result)
        insert(fixer, (Instr){.opcode = OP_V_NOP});
    bool has_results = gaps->trans_countdowns[0] || gaps->trans_countdowns[1] || gaps->forwarding_countdown ||
                       !is_empty(gaps->recent_results[0].words, VECTOR_WORDS) ||
                       !is_empty(gaps->recent_results[1].words, VECTOR_WORDS) ||
                       !is_empty(gaps->recent_results[2].words, VECTOR_WORDS);
    bool has_masks = !is_empty(gaps->read_as_mask.words, SCALAR_WORDS);
    /* No wait can follow a call's write of the return address, so an earlier write takes its place. */
    if (bitset_has_any_register(gaps->read_as_mask.words, instr->defs[0])) {
        Instr rewrite = instr_unary(OP_S_MOV_B64, instr->defs[0], instr->defs[0]);
        insert(fixer, rewrite);
        track_masks(&fixer->gaps, &rewrite);
    }
    insert_depctr(fixer, (has_results ? DEP_VALU_VGPR_WRITE : 0U) | (has_masks ? DEP_SALU_SGPR_WRITE : 0U));
}

static void fix_other(Fixer *fixer, const Instr *instr)
{
    const Gaps *gaps = &fixer->gaps;
    Format format = opcode_format(instr->opcode);
    if (format <= FORMAT_SMEM) {
        if (fixer->target->has_gfx1010_hazards && writes_any(&gaps->read_by_memory, instr))
            insert_depctr(fixer, DEP_MEMORY_SOURCE_READ);
        if (instr->opcode == OP_S_DENORM_MODE && gaps->denorm_countdown)
            insert(fixer, instr_with_immediate(OP_S_NOP, bit_width(gaps->denorm_countdown) - 1));
        if (instr_leaves_function(instr))
            close_before_leaving(fixer, instr);
    } else if (format != FORMAT_FLAT && format != FORMAT_EXP &&
               (gaps->events & (format == FORMAT_DS ? VMEM_THEN_BRANCH : LDS_THEN_BRANCH))) {
        insert(fixer, instr_wait_on(OP_S_WAITCNT_VSCNT, 0));
    }
}

/* This fix follows the write. It may fall between an s_getpc_b64 and the additions that count from it. */
static void fix_mask_write(Fixer *fixer, const InstrVec *instrs)
{
    unsigned dependences = track_masks(&fixer->gaps, &instrs->items[fixer->index++]);
    if (fixer->index < instrs->count && instrs->items[fixer->index].opcode == OP_S_WAITCNT_DEPCTR)
        dependences &= instrs->items[fixer->index].sources[0].value;
    if (!dependences)
        return;
    Instr wait = instr_depctr(dependences);
    wait.marks = MARK_GLUED;
    insert(fixer, wait);
}

/* Dataflow. */

/* Whether a plain instruction now has no gap to open, close or fall into. */
static bool ignores_plain(const Fixer *fixer)
{
    const Target *target = fixer->target;
    const Gaps *gaps = &fixer->gaps;
    return !(target->has_gfx1010_hazards | target->has_partial_forwarding_hazard | target->has_mask_write_hazard |
             gaps->trans_countdowns[0] | gaps->trans_countdowns[1] | gaps->denorm_countdown | gaps->events |
             gaps->has_wmma_result);
}

static void visit_block(void *pass, uint32_t block, EditVec *edits)
{
    Fixer *fixer = pass;
    const InstrVec *instrs = &fixer->code->blocks.items[block].instrs;
    fixer->gaps = fixer->at_entry[block] ? *fixer->at_entry[block] : (Gaps){0};
    fixer->edits = edits;
    if (!block && !ir_is_entry_point(fixer->code->source))
        assume_unknown_code(fixer);

    for (uint32_t i = 0; i < instrs->count; i += instr_halves(&instrs->items[i])) {
        i = ignores_plain(fixer) ? skip_plain(instrs, i, 0) : i;
        if (i == instrs->count)
            break;
        const Instr *instr = &instrs->items[i];
        fixer->index = i;
        if (opcode_is_valu(instr->opcode))
            fix_valu(fixer, instr);
        else
            fix_other(fixer, instr);
        track(fixer, instr);
        if (fixer->target->has_mask_write_hazard)
            fix_mask_write(fixer, instrs);
    }
}

static bool merge_into(void *pass, uint32_t successor)
{
    static const Gaps closed;
    Fixer *fixer = pass;
    if (!fixer->at_entry[successor]) {
        if (!memcmp(&fixer->gaps, &closed, GAPS_SIZE))
            return false;
        fixer->at_entry[successor] = arena_copy(fixer->scratch, &fixer->gaps, sizeof(Gaps));
        return true;
    }
    uint8_t *into = (uint8_t *)fixer->at_entry[successor], added = 0;
    const uint8_t *from = (const uint8_t *)&fixer->gaps;
    for (size_t i = 0; i < GAPS_SIZE; i++) {
        added |= (uint8_t)(from[i] & ~into[i]);
        into[i] |= from[i];
    }
    return added;
}

void code_fix_interlocks(Code *code, Arena *scratch)
{
    Fixer fixer = {.code = code,
                   .target = code->target,
                   .scratch = scratch,
                   .at_entry = arena_zeroed(scratch, Gaps *, code->blocks.count)};
    code_solve(code, (Dataflow){&fixer, visit_block, merge_into}, scratch);
}
