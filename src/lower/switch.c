/* Lowers a switch to a search over the intervals that cover its key's range, so that dense cases cost one compare
 * each. */
#include <stdlib.h>

#include "ir/build.h"
#include "ir/cfg.h"
#include "lower/legal.h"

enum {
    MOST_EQUALITY_TESTS = 3
};

/* It ends where the next one starts. */
typedef struct Interval {
    uint64_t first;
    uint32_t successor;
} Interval;

typedef struct Search {
    IrBuilder builder;
    ValueId key;
    uint64_t last_key;
    IdVec successors;
    ValueId **phi_operands; /* For each successor, what its phis took from the switch. */
    VEC(Interval) intervals;
} Search;

static int compare_intervals(const void *a, const void *b)
{
    uint64_t left = ((const Interval *)a)->first;
    uint64_t right = ((const Interval *)b)->first;
    return (left > right) - (left < right);
}

static void add_interval(Search *search, Interval interval, Arena *scratch)
{
    if (search->intervals.count && vec_last(&search->intervals).first == interval.first)
        search->intervals.count--;
    if (!search->intervals.count || vec_last(&search->intervals).successor != interval.successor)
        vec_push(scratch, &search->intervals, interval);
}

static void find_intervals(Search *search, const IrValue *terminator, Arena *scratch)
{
    const IrFunction *function = search->builder.function;
    uint32_t count = terminator->operand_count / 2;
    Interval *cases = arena_array(scratch, Interval, count);
    for (uint32_t i = 0; i < count; i++) {
        cases[i] = (Interval){ir_value(function, terminator->operands[2 * i + 1])->bits,
                              (uint32_t)ir_value(function, terminator->operands[2 * i + 2])->bits};
    }
    qsort(cases, count, sizeof *cases, compare_intervals);

    const IrBlock *otherwise = ir_block(function, search->successors.items[0]);
    bool has_default = !count || ir_value(function, otherwise->code.items[0])->op != IR_UNREACHABLE;
    add_interval(search, (Interval){0, has_default ? 0 : cases[0].successor}, scratch);
    for (uint32_t i = 0; i < count; i++) {
        add_interval(search, cases[i], scratch);
        if (has_default && cases[i].first != search->last_key)
            add_interval(search, (Interval){cases[i].first + 1, 0}, scratch);
    }
}

static uint64_t last_key_of(const Search *search, uint32_t interval)
{
    return interval + 1 < search->intervals.count ? search->intervals.items[interval + 1].first - 1 : search->last_key;
}

/* Call it once the edge exists. */
static void complete_phis(Search *search, uint32_t successor)
{
    IrFunction *function = search->builder.function;
    const IdVec *phis = &ir_block(function, search->successors.items[successor])->phis;
    for (uint32_t i = 0; i < phis->count; i++)
        ir_add_phi_operand(function, phis->items[i], search->phi_operands[successor][i]);
}

/* Intervals `first` to `last`, inclusive. */
typedef struct Span {
    uint32_t first;
    uint32_t last;
} Span;

static void search_span(Search *search, Span span);

static void branch_to_spans(Search *search, ValueId condition, Span if_true, Span if_false)
{
    Span spans[2] = {if_true, if_false};
    BlockId targets[2];
    for (int i = 0; i < 2; i++) {
        targets[i] = spans[i].first == spans[i].last
                         ? search->successors.items[search->intervals.items[spans[i].first].successor]
                         : ir_new_block(search->builder.function);
    }
    ir_branch(&search->builder, condition, targets[0], targets[1]);
    for (int i = 0; i < 2; i++) {
        if (spans[i].first == spans[i].last)
            complete_phis(search, search->intervals.items[spans[i].first].successor);
    }
    for (int i = 0; i < 2; i++) {
        search->builder.block = targets[i];
        if (spans[i].first != spans[i].last)
            search_span(search, spans[i]);
    }
}

static ValueId compare_key(Search *search, IrIntPredicate predicate, ValueId key, uint64_t bound)
{
    IrFunction *function = search->builder.function;
    return ir_icmp(&search->builder, predicate, key, ir_constant(function, ir_type_of(function, key), bound));
}

/* Whether the span is a few islands in one sea, so that testing for each is cheaper than a search. */
static bool is_archipelago(const Search *search, Span span)
{
    const Interval *intervals = search->intervals.items;
    if ((span.last - span.first) % 2 || span.last - span.first > 2 * MOST_EQUALITY_TESTS)
        return false;
    for (uint32_t i = span.first + 2; i <= span.last; i += 2) {
        if (intervals[i].successor != intervals[span.first].successor)
            return false;
    }
    return true;
}

static void search_span(Search *search, Span span)
{
    const Interval *intervals = search->intervals.items;
    if (is_archipelago(search, span)) {
        uint32_t island = span.first + 1;
        uint64_t first = intervals[island].first;
        uint64_t extent = last_key_of(search, island) - first;
        ValueId inside = extent ? compare_key(search, ICMP_ULE,
                                              ir_binary_constant(&search->builder, IR_SUB, search->key, first), extent)
                                : compare_key(search, ICMP_EQ, search->key, first);
        branch_to_spans(search, inside, (Span){island, island}, (Span){island + 1, span.last});
        return;
    }
    uint32_t middle = (span.first + span.last + 1) / 2;
    ValueId below = compare_key(search, ICMP_ULT, search->key, intervals[middle].first);
    branch_to_spans(search, below, (Span){span.first, middle - 1}, (Span){middle, span.last});
}

static void detach_successors(Search *search, Arena *scratch)
{
    IrFunction *function = search->builder.function;
    IrBlock *block = ir_block(function, search->builder.block);
    search->successors = block->successors;
    block->successors = (IdVec){0};
    block->code.count--;
    search->phi_operands = arena_array(scratch, ValueId *, search->successors.count);
    for (uint32_t i = 0; i < search->successors.count; i++) {
        BlockId successor = search->successors.items[i];
        uint32_t edge = ir_predecessor_index(function, successor, search->builder.block);
        const IdVec *phis = &ir_block(function, successor)->phis;
        search->phi_operands[i] = arena_array(scratch, ValueId, phis->count);
        for (uint32_t phi = 0; phi < phis->count; phi++)
            search->phi_operands[i][phi] = ir_value(function, phis->items[phi])->operands[edge];
        ir_remove_predecessor(function, successor, edge);
    }
}

/* A key wider than 64 bits becomes its case's number, counted from 1. */
static void number_wide_cases(Search *search, const IrValue *terminator)
{
    IrFunction *function = search->builder.function;
    ValueId number = ir_zero(function, TYPE_I32);
    for (uint32_t i = 1; i < terminator->operand_count; i += 2) {
        ValueId matches = ir_icmp(&search->builder, ICMP_EQ, search->key, terminator->operands[i]);
        terminator->operands[i] = ir_constant(function, TYPE_I32, i / 2 + 1);
        number = ir_select(&search->builder, matches, terminator->operands[i], number);
    }
    search->key = number;
}

static void lower_switch(IrFunction *function, BlockId block, Arena *scratch)
{
    IrValue terminator = *ir_terminator(function, block);
    Search search = {.builder = {function, block, terminator.place}, .key = terminator.operands[0]};
    detach_successors(&search, scratch);
    if (ir_type(function, ir_type_of(function, search.key))->bits > 64)
        number_wide_cases(&search, &terminator);
    search.last_key = low_mask(ir_type(function, ir_type_of(function, search.key))->bits);
    find_intervals(&search, &terminator, scratch);
    if (search.intervals.count > 1) {
        search_span(&search, (Span){0, search.intervals.count - 1});
    } else {
        ir_jump(&search.builder, search.successors.items[search.intervals.items[0].successor]);
        complete_phis(&search, search.intervals.items[0].successor);
    }
}

void lower_switches(IrFunction *function, Arena *scratch)
{
    if (!ir_may_contain(function, IR_SWITCH))
        return;
    for (BlockId block = 0, count = function->blocks.count; block < count; block++) {
        if (ir_terminator(function, block)->op == IR_SWITCH)
            lower_switch(function, block, scratch);
    }
    ir_sort_blocks(function, scratch);
}
