/* Puts the blocks in their places, and works out what a short listing leaves out. */
#include "mir/liveness.h"
#include "mir/read/reader.h"

static void place_blocks(Reader *reader, MirListing *listing)
{
    MirFunction *function = reader->function;
    uint32_t count = reader->blocks.count;
    listing->block_places = (IdVec){arena_zeroed(reader->arena, Place, count), count, count};
    for (uint32_t i = 0; i < count; i++) {
        const ReadBlock *read = &reader->blocks.items[i];
        if (read->id != i && (reader->stage == MIR_SELECTED || !i))
            reader_fail(reader, read->place, "this block must be b%u", i);
        if (read->id >= count || listing->block_places.items[read->id])
            reader_fail(reader, read->place, "the blocks must have the numbers 0 to %u, once each", count - 1);
        if ((read->label == LABEL_FULL) != (reader->blocks.items->label == LABEL_FULL))
            reader_fail(reader, read->place, "either every label of a function has 'wave(...)', or none has");
        listing->block_places.items[read->id] = read->place;
        mir_new_block(function, false, 0);
        if (reader->stage != MIR_SELECTED)
            vec_push(reader->arena, &function->layout, read->id);
    }
    vec_foreach (const ReadBlock, read, &reader->blocks) {
        MirBlock *block = mir_block(function, read->id);
        *block = read->block;
        for (MirEdges *edges = block->edges; edges != block->edges + GRAPH_COUNT; edges++) {
            if (read->label == LABEL_BARE && read != &vec_last(&reader->blocks))
                edges->successors[edges->successor_count++] = read[1].id;
            for (uint32_t i = 0; i < edges->successor_count + edges->predecessors.count; i++) {
                BlockId id = i < edges->successor_count ? edges->successors[i]
                                                        : edges->predecessors.items[i - edges->successor_count];
                if (id >= count)
                    reader_fail(reader, read->place, "there is no block b%u", id);
            }
        }
    }
}

static void add_predecessors_and_loops(MirFunction *function)
{
    for (BlockId id = 0; id < function->blocks.count; id++) {
        const MirEdges *edges = &mir_block(function, id)->edges[WAVE];
        for (uint32_t i = 0; i < edges->successor_count; i++) {
            MirBlock *successor = mir_block(function, edges->successors[i]);
            for (Graph graph = 0; graph < GRAPH_COUNT; graph++)
                vec_push(function->arena, &successor->edges[graph].predecessors, id);
            if (edges->successors[i] <= id)
                successor->loop_end = id + 1;
        }
    }
    IdVec ends = {0};
    for (BlockId id = 0; id < function->blocks.count; id++) {
        MirBlock *block = mir_block(function, id);
        while (ends.count && vec_last(&ends) <= id)
            ends.count--;
        if (block->loop_end)
            vec_push(function->arena, &ends, block->loop_end);
        block->loop_depth = ends.count;
    }
}

static bool has_opcode(const MirBlock *block, unsigned opcode)
{
    vec_foreach (const MirInstr, instr, &block->code) {
        if (instr->opcode == opcode)
            return true;
    }
    return false;
}

static void add_if_missing(MirFunction *function, MirBlock *block, uint32_t index, MirPseudo marker, Place place)
{
    if (has_opcode(block, marker))
        return;
    vec_reserve(function->arena, &block->code, 1);
    MirInstr *at = block->code.items + index;
    memmove(at + 1, at, (block->code.count++ - index) * sizeof *at);
    *at = mir_instr(function, marker, 0, 0);
    at->place = place;
}

static void add_markers(MirFunction *function, BlockId id, Place place)
{
    MirBlock *block = mir_block(function, id);
    uint32_t successors = block->edges[WAVE].successor_count;
    if (id == ENTRY_BLOCK)
        add_if_missing(function, block, 0, MIR_ENTRY, place);
    add_if_missing(function, block, id == ENTRY_BLOCK, MIR_BODY, place);
    bool has_branch = successors == 2 && !mir_is_pseudo(&vec_last(&block->code));
    if (successors)
        add_if_missing(function, block, block->code.count - has_branch, MIR_BODY_END, place);
    else if (!has_opcode(block, MIR_TAIL_CALL))
        add_if_missing(function, block, block->code.count, MIR_RETURN, place);
}

static void check_phi_sizes(Reader *reader, const ReadBlock *read)
{
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        const MirEdges *edges = &mir_block(reader->function, read->id)->edges[graph];
        for (uint32_t i = 0; i < edges->phis.count; i++) {
            if (read->phi_sizes[graph].items[i] != edges->predecessors.count || !edges->predecessors.count)
                reader_fail(reader, edges->phis.items[i].place,
                            "a phi has one operand for each predecessor, and the block has %u on the %s graph",
                            edges->predecessors.count, graph == WAVE ? "wave's" : "lanes'");
        }
    }
}

static void count_usage(MirFunction *function, const MirInstr *instr, const bool needs_registers[BANK_COUNT])
{
    unsigned count = (unsigned)instr->def_count + instr->use_count;
    for (const MirOperand *operand = instr->operands; operand != instr->operands + count; operand++) {
        if (operand->kind != MIR_TEMP || operand->reg == NO_REG)
            continue;
        Bank bank = mir_bank(function, operand->value);
        MirBankUsage *usage = &function->usage[bank];
        if (needs_registers[bank])
            bitset_add(usage->registers, operand->reg % BANK_SIZE);
        if (instr->opcode == MIR_SPILL || instr->opcode == MIR_RELOAD)
            usage->slot_count = MAX(usage->slot_count, instr->detail + count);
    }
}

static void complete_usage(MirFunction *function)
{
    bool needs_registers[BANK_COUNT];
    for (Bank bank = 0; bank < BANK_COUNT; bank++)
        needs_registers[bank] = bitset_next(function->usage[bank].registers, BANK_SIZE, 0) == BANK_SIZE;
    vec_foreach (const MirBlock, block, &function->blocks)
        vec_foreach (const MirInstr, instr, &block->code)
            count_usage(function, instr, needs_registers);
    for (MirBankUsage *usage = function->usage; usage != function->usage + BANK_COUNT; usage++) {
        uint32_t registers = 0;
        for (size_t i = 0; i < COUNT_OF(usage->registers); i++)
            registers += count_ones(usage->registers[i]);
        usage->peak = usage->peak ? usage->peak : MAX(registers, usage->slot_count);
        /* Only a peak like this makes the allocator reserve the scratch resource, which any slot may need. */
        if (usage->slot_count)
            function->usage[BANK_SGPR].peak = BANK_SIZE;
    }
}

void complete_function(Reader *reader, MirListing *listing)
{
    MirFunction *function = reader->function;
    if (!reader->blocks.count)
        reader_fail(reader, listing->place, "the function has no code");
    place_blocks(reader, listing);
    bool is_short = reader->blocks.items->label != LABEL_FULL;
    if (is_short)
        add_predecessors_and_loops(function);
    vec_foreach (const ReadBlock, read, &reader->blocks) {
        check_phi_sizes(reader, read);
        if (is_short)
            add_markers(function, read->id, read->place);
        function->frame.has_calls |= has_opcode(mir_block(function, read->id), MIR_CALL);
    }
    function->frame.base = mir_frame_base(function);
    vec_foreach (uint8_t, bank, &function->banks)
        *bank = *bank == NO_BANK ? BANK_SGPR : *bank;
    if (reader->stage == MIR_ALLOCATED)
        complete_usage(function);
}

/* An order only moves the words that are there, so one that an edit has outdated does no harm. */
void mir_recall_liveness(const MirListing *listing)
{
    MirFunction *function = listing->function;
    Liveness liveness = mir_liveness(function, function->arena);
    vec_foreach (const LiveOrder, order, &listing->live_orders) {
        TempSet *set = &liveness.blocks[order->block].in[order->bank];
        TempWord *words = arena_copy(function->arena, set->words, set->word_count * sizeof *words);
        set->words = words;
        uint32_t placed = 0;
        vec_foreach (const uint32_t, index, &order->words) {
            uint32_t at = placed;
            while (at < set->word_count && words[at].index != *index)
                at++;
            if (at == set->word_count)
                continue;
            TempWord word = words[at];
            words[at] = words[placed];
            words[placed++] = word;
        }
    }
    function->liveness = arena_copy(function->arena, &liveness, sizeof liveness);
}
