/* Moves values to AGPRs where a matrix kernel has more than the VGPRs can hold.
 *
 * Products, loads and stores take either bank, so the values that they join move as one web, for nothing. Any other
 * instruction needs a copy. The webs that free the most for the fewest copies go first, until the rest fit. A life is
 * taken to be one interval, which at worst moves too much. */
#include <stdlib.h>

#include "isel/schedule/graph.h"
#include "mir/build.h"

enum {
    MARGIN = 8,         /* For aligning tuples, in each bank. */
    FREE_MARGIN = 32,   /* More of that is welcome, if it takes no copies. */
    COPY_LIFETIME = 12, /* In instructions. */
    MAX_LOOP_DEPTH = 4,
};

#define IMMOVABLE UINT32_MAX

typedef struct Life {
    uint32_t start, end;
    Temp parent;        /* In a union-find of the webs. */
    Temp next;          /* In a ring of the web's members. */
    uint32_t cost;      /* Its own copies, weighted by loop depth. */
    uint32_t last_copy; /* The position. */
    Temp copy;
} Life;

typedef struct Web {
    Temp root;
    uint64_t cost, area;
} Web;

typedef struct Chooser {
    MirFunction *function;
    Arena *scratch;
    Life *lives;
    uint32_t temp_count, position_count;
    int32_t *vgprs, *agprs; /* The pressure at each position. */
    BitWord *moved;
} Chooser;

/* Whether the dword belongs to an operand that may be in either bank. */
static bool is_flexible(const MirInstr *instr, const MirOperand *operand)
{
    if (mir_is_pseudo(instr))
        return false;
    const OpcodeInfo *info = opcode_info(instr->opcode);
    if (info->flags & OPF_MFMA) {
        const MirOperand *second = mir_uses(instr), *end = second + instr->use_count;
        second += mir_operand_size(second, end);
        return operand < second + mir_operand_size(second, end) || (operand->flags & MIR_TIED);
    }
    if (info->flags & OPF_LOAD)
        return operand < mir_uses(instr) && !(info->flags & OPF_ACCUMULATES);
    return (info->flags & OPF_STORE) && operand >= mir_uses(instr) + dwords_before_data(instr);
}

static Temp find_web(Life *lives, Temp temp)
{
    while (lives[temp].parent != temp)
        temp = lives[temp].parent = lives[lives[temp].parent].parent;
    return temp;
}

static void join(Life *lives, Temp a, Temp b)
{
    a = find_web(lives, a);
    b = find_web(lives, b);
    if (a == b)
        return;
    lives[b].parent = a;
    Temp next = lives[a].next;
    lives[a].next = lives[b].next;
    lives[b].next = next;
}

static bool is_vgpr(const Chooser *chooser, const MirOperand *operand)
{
    return mir_is_temp_of(chooser->function, operand, BANK_VGPR);
}

/* A product's factors are free to differ. Its sum, like all of an access's data, has one bank. */
static void join_operands(Chooser *chooser, const MirInstr *instr)
{
    Temp previous = NO_TEMP;
    for (const MirOperand *operand = instr->operands, *end = mir_uses(instr) + instr->use_count; operand != end;
         operand++) {
        if (!is_flexible(instr, operand))
            continue;
        if (!(operand->flags & MIR_JOINED) && opcode_is(instr->opcode, OPF_MFMA))
            previous = operand->flags & MIR_TIED ? instr->operands->value : NO_TEMP;
        if (previous && is_vgpr(chooser, operand))
            join(chooser->lives, previous, operand->value);
        previous = is_vgpr(chooser, operand) ? operand->value : previous;
    }
}

static void note_operands(Chooser *chooser, const MirInstr *instr, uint32_t position, uint32_t weight)
{
    for (const MirOperand *operand = instr->operands, *end = mir_uses(instr) + instr->use_count; operand != end;
         operand++) {
        if (operand->kind != MIR_TEMP)
            continue;
        Life *life = &chooser->lives[operand->value];
        life->start = MIN(life->start, position);
        life->end = MAX(life->end, position);
        if (mir_is_pseudo(instr))
            life->cost = IMMOVABLE;
        else if (!is_flexible(instr, operand))
            life->cost += MIN(weight, IMMOVABLE - life->cost);
    }
}

static void find_lives(Chooser *chooser, const Liveness *liveness)
{
    const MirFunction *function = chooser->function;
    Life *lives = chooser->lives;
    LiveSet out = live_set_new(chooser->scratch, chooser->temp_count);
    uint32_t position = 0;
    for (BlockId id = 0; id < function->blocks.count; id++) {
        const MirBlock *block = mir_block(function, id);
        vec_foreach (const MirPhi, phi, &block->edges[LANES].phis) {
            lives[phi->def.value].start = position;
            for (uint32_t i = 0; i < block->edges[LANES].predecessors.count; i++)
                if (is_vgpr(chooser, &phi->operands[i]))
                    join(lives, phi->def.value, phi->operands[i].value);
        }
        vec_foreach (const MirInstr, instr, &block->code) {
            join_operands(chooser, instr);
            note_operands(chooser, instr, position++, 1U << 3 * MIN(block->loop_depth, MAX_LOOP_DEPTH));
        }
        liveness_add_out(liveness, function, id, BANK_VGPR, &out);
        liveness_add_out(liveness, function, id, BANK_AGPR, &out);
        TempSet leaving = live_set_store(&out, chooser->scratch);
        temp_set_foreach (temp, leaving)
            lives[temp].end = position;
        live_set_clear(&out);
    }
}

static void measure_pressure(Chooser *chooser)
{
    for (Temp temp = 1; temp < chooser->temp_count; temp++) {
        const Life *life = &chooser->lives[temp];
        Bank bank = mir_bank(chooser->function, temp);
        if (bank != BANK_SGPR && life->start < life->end) {
            int32_t *pressure = bank == BANK_VGPR ? chooser->vgprs : chooser->agprs;
            pressure[life->start]++;
            pressure[life->end]--;
        }
    }
    for (uint32_t i = 0; i < chooser->position_count; i++) {
        chooser->vgprs[i + 1] += chooser->vgprs[i];
        chooser->agprs[i + 1] += chooser->agprs[i];
    }
}

#define web_foreach(member, lives, root)                                                                               \
    for (Temp member = (root), member##_next = NO_TEMP; member##_next != (root);                                       \
         (member) = member##_next = (lives)[member].next)

static int compare_webs(const void *left, const void *right)
{
    const Web *a = left, *b = right;
    double first = (double)a->cost * (double)b->area, second = (double)b->cost * (double)a->area;
    if (first != second)
        return first < second ? -1 : 1;
    if (a->area != b->area)
        return a->area > b->area ? -1 : 1;
    return a->root < b->root ? -1 : 1;
}

typedef VEC(Web) Webs;

/* A web's area counts only the positions that are crowded. */
static Webs rank_webs(const Chooser *chooser)
{
    const Life *lives = chooser->lives;
    uint32_t *crowded = arena_zeroed(chooser->scratch, uint32_t, chooser->position_count + 1);
    for (uint32_t i = 0; i < chooser->position_count; i++)
        crowded[i + 1] = crowded[i] + (chooser->vgprs[i] + FREE_MARGIN > (int32_t)chooser->function->max_vgprs);
    Webs webs = {0};
    for (Temp root = 1; root < chooser->temp_count; root++) {
        if (lives[root].parent != root || mir_bank(chooser->function, root) != BANK_VGPR)
            continue;
        Web web = {.root = root};
        web_foreach(member, lives, root)
        {
            web.cost += lives[member].cost;
            if (lives[member].start < lives[member].end)
                web.area += crowded[lives[member].end] - crowded[lives[member].start];
        }
        if (web.area && web.cost < IMMOVABLE)
            vec_push(chooser->scratch, &webs, web);
    }
    if (webs.count)
        qsort(webs.items, webs.count, sizeof(Web), compare_webs);
    return webs;
}

/* Moves the web's pressure to the AGPRs, or with -1 back. Returns whether they have room, and the VGPRs had none. */
static bool shift_pressure(Chooser *chooser, Web web, int32_t direction)
{
    int32_t most_vgprs = 0, most_agprs = 0;
    web_foreach(member, chooser->lives, web.root)
    {
        for (uint32_t i = chooser->lives[member].start; i < chooser->lives[member].end; i++) {
            most_vgprs = MAX(most_vgprs, chooser->vgprs[i]);
            chooser->vgprs[i] -= direction;
            chooser->agprs[i] += direction;
            most_agprs = MAX(most_agprs, chooser->agprs[i]);
        }
    }
    return most_vgprs + (web.cost ? MARGIN : FREE_MARGIN) > (int32_t)chooser->function->max_vgprs &&
           most_agprs + MARGIN <= (int32_t)chooser->function->max_agprs;
}

static void choose_webs(Chooser *chooser)
{
    Webs webs = rank_webs(chooser);
    vec_foreach (const Web, web, &webs) {
        if (!shift_pressure(chooser, *web, 1)) {
            shift_pressure(chooser, *web, -1);
            continue;
        }
        web_foreach(member, chooser->lives, web->root)
        {
            chooser->function->banks.items[member] = BANK_AGPR;
            bitset_add(chooser->moved, member);
        }
    }
}

static bool has_moved(const Chooser *chooser, const MirOperand *operand)
{
    return operand->kind == MIR_TEMP && operand->value < chooser->temp_count &&
           bitset_has(chooser->moved, operand->value);
}

static void add_copy(MirFunction *function, MirBlock *block, Temp to, Temp from, Place place)
{
    bool reads = mir_bank(function, from) == BANK_AGPR;
    MirInstr copy = mir_instr(function, reads ? OP_V_ACCVGPR_READ_B32 : OP_V_ACCVGPR_WRITE_B32, 1, 1);
    copy.operands[0] = mir_temp(to);
    copy.operands[1] = mir_temp(from);
    copy.place = place;
    vec_push(function->arena, &block->code, copy);
}

/* The undefined parts of an operand, or of a store's data, follow the rest. */
static void move_undefined_parts(const Chooser *chooser, const MirInstr *instr)
{
    bool is_mfma = opcode_is(instr->opcode, OPF_MFMA);
    MirOperand *end = mir_uses(instr) + instr->use_count;
    for (MirOperand *first = mir_uses(instr), *last; first != end; first = last) {
        last = is_mfma || !is_flexible(instr, first) ? first + mir_operand_size(first, end) : end;
        bool moves = (first->flags & MIR_TIED) && has_moved(chooser, instr->operands);
        for (const MirOperand *use = first; use != last; use++)
            moves |= has_moved(chooser, use);
        for (MirOperand *use = first; use != last; use++)
            if (moves && use->kind == MIR_UNDEF && is_flexible(instr, use))
                use->value = BANK_AGPR;
    }
}

/* `epoch` is the position of the block's start. */
static void rewrite_instr(Chooser *chooser, MirBlock *block, const MirInstr *instr, uint32_t position, uint32_t epoch)
{
    MirFunction *function = chooser->function;
    for (MirOperand *use = mir_uses(instr), *end = use + instr->use_count; use != end; use++) {
        if (!has_moved(chooser, use) || is_flexible(instr, use))
            continue;
        Life *life = &chooser->lives[use->value];
        if (!life->copy || life->last_copy < epoch || position - life->last_copy > COPY_LIFETIME) {
            life->copy = mir_new_temp(function, BANK_VGPR);
            add_copy(function, block, life->copy, use->value, instr->place);
        }
        life->last_copy = position;
        use->value = life->copy;
    }
    if (!mir_is_pseudo(instr))
        move_undefined_parts(chooser, instr);
    vec_push(function->arena, &block->code, *instr);
    for (MirOperand *def = mir_defs(instr); def != mir_uses(instr); def++) {
        if (!has_moved(chooser, def) || is_flexible(instr, def))
            continue;
        Life *life = &chooser->lives[def->value];
        life->copy = mir_new_temp(function, BANK_VGPR);
        life->last_copy = position;
        add_copy(function, block, def->value, life->copy, instr->place);
        def->value = life->copy;
    }
}

static void rewrite(Chooser *chooser)
{
    uint32_t position = 0;
    vec_foreach (MirBlock, block, &chooser->function->blocks) {
        vec_foreach (const MirPhi, phi, &block->edges[LANES].phis)
            for (uint32_t i = 0; i < block->edges[LANES].predecessors.count; i++)
                if (phi->operands[i].kind == MIR_UNDEF && has_moved(chooser, &phi->def))
                    phi->operands[i].value = BANK_AGPR;
        MirBlock old = *block;
        restart_code(chooser->function, block);
        uint32_t epoch = position;
        vec_foreach (const MirInstr, instr, &old.code)
            rewrite_instr(chooser, block, instr, position++, epoch);
    }
}

void choose_banks(MirFunction *function, const Liveness *liveness, Arena *scratch)
{
    Chooser chooser = {.function = function, .scratch = scratch, .temp_count = function->banks.count};
    vec_foreach (const MirBlock, block, &function->blocks)
        chooser.position_count += block->code.count;
    chooser.vgprs = arena_zeroed(scratch, int32_t, chooser.position_count + 1);
    chooser.agprs = arena_zeroed(scratch, int32_t, chooser.position_count + 1);
    chooser.moved = bitset_new(scratch, chooser.temp_count);
    chooser.lives = arena_array(scratch, Life, chooser.temp_count);
    for (Temp temp = 0; temp < chooser.temp_count; temp++)
        chooser.lives[temp] = (Life){.start = UINT32_MAX, .parent = temp, .next = temp};
    find_lives(&chooser, liveness);
    measure_pressure(&chooser);
    choose_webs(&chooser);
    rewrite(&chooser);
}
