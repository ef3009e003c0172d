#include "driver/report.h"

#include <stdlib.h>

#include "mir/liveness.h"
#include "target/abi.h"

/* Lines and names. */

Reporter reporter_new(Arena *arena, Text source)
{
    Reporter reporter = {.arena = arena, .source = source};
    for (uint32_t at = 0; at < source.length; at++)
        if (!at || ends_line(source.bytes, source.length, at - 1))
            vec_push(arena, &reporter.line_starts, at);
    return reporter;
}

static uint32_t line_of(const Reporter *reporter, Place place)
{
    if (!reporter->source.length) {
        const DebugLocation *location = lines_find(reporter->lines, place);
        return location ? location->line : 0;
    }
    uint32_t low = 0, high = reporter->line_starts.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (reporter->line_starts.items[middle] < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

amdcc_source_line reporter_source_line(const Reporter *reporter, uint32_t line)
{
    const IdVec *starts = &reporter->line_starts;
    if (!reporter->lines || !line || line > starts->count)
        return (amdcc_source_line){0};
    const DebugLocation *last =
        lines_find_last(reporter->lines, line < starts->count ? starts->items[line] : UINT32_MAX);
    if (!last || last->last_place <= starts->items[line - 1] || !last->line)
        return (amdcc_source_line){0};
    return (amdcc_source_line){lines_path(reporter->lines, last->file).bytes, last->line, last->column};
}

static const char *copy_string(Arena *arena, Text text)
{
    char *copy = arena_zeroed(arena, char, text.length + 1);
    return text.length ? memcpy(copy, text.bytes, text.length) : copy;
}

/* The IR keeps no names, but a value's line starts with its name. */
static const char *name_on_line(const Reporter *reporter, uint32_t line)
{
    if (!reporter->source.length)
        return NULL;
    const char *at = reporter->source.bytes + reporter->line_starts.items[line - 1];
    const char *end = reporter->source.bytes + reporter->source.length;
    while (at != end && (*at == ' ' || *at == '\t'))
        at++;
    if (at == end || *at != '%')
        return NULL;
    const char *start = at;
    for (bool is_quoted = false; at != end && *at != '\n' && *at != '\r' && (is_quoted || !strchr(" \t=", *at)); at++)
        is_quoted ^= *at == '"';
    return copy_string(reporter->arena, (Text){start, (uint32_t)(at - start)});
}

/* Pressure. */

typedef struct Profiler {
    Reporter *reporter;
    const MirFunction *function;
    Arena *scratch;
    Liveness liveness;
    LiveSet live[2]; /* Scalar, then vector. */
    uint32_t *lines; /* Of each temporary's definition. */
} Profiler;

static bool is_counted(const Profiler *profiler, Bank bank)
{
    return bank != BANK_AGPR || profiler->function->target->has_unified_agprs;
}

static void update_live(Profiler *profiler, const MirOperand *operand, bool is_live)
{
    if (operand->kind != MIR_TEMP || !is_counted(profiler, mir_bank(profiler->function, operand->value)))
        return;
    LiveSet *set = &profiler->live[mir_bank(profiler->function, operand->value) != BANK_SGPR];
    if (is_live)
        live_set_add(set, operand->value);
    else
        live_set_remove(set, operand->value);
}

static void enter_block(Profiler *profiler, BlockId id)
{
    live_set_clear(&profiler->live[0]);
    live_set_clear(&profiler->live[1]);
    for (Bank bank = 0; bank < BANK_COUNT; bank++)
        if (is_counted(profiler, bank))
            live_set_add_all(&profiler->live[bank != BANK_SGPR], profiler->liveness.blocks[id].in[bank]);
    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        vec_foreach (const MirPhi, phi, &mir_block(profiler->function, id)->edges[graph].phis) {
            update_live(profiler, &phi->def, !(phi->def.flags & MIR_KILL));
            profiler->lines[phi->def.value] = line_of(profiler->reporter, phi->place);
        }
    }
}

static void step(Profiler *profiler, const MirInstr *instr)
{
    for (unsigned i = 0; i < instr->use_count; i++)
        if (mir_uses(instr)[i].flags & MIR_KILL)
            update_live(profiler, &mir_uses(instr)[i], false);
    for (unsigned i = 0; i < instr->def_count; i++)
        update_live(profiler, &mir_defs(instr)[i], !(mir_defs(instr)[i].flags & MIR_KILL));
}

static void sample_block(Profiler *profiler, BlockId id)
{
    const MirBlock *block = mir_block(profiler->function, id);
    amdcc_pressure_sample *first = profiler->reporter->samples;
    amdcc_pressure_sample *sample = first + profiler->reporter->block_starts.items[id];
    enter_block(profiler, id);
    vec_foreach (const MirInstr, instr, &block->code) {
        uint32_t line = line_of(profiler->reporter, instr->place);
        for (unsigned i = 0; i < instr->def_count; i++)
            if (mir_defs(instr)[i].kind == MIR_TEMP)
                profiler->lines[mir_defs(instr)[i].value] = line;
        step(profiler, instr);
        /* Lanes that pass a block by keep their values, though it isn't on their graph. */
        amdcc_pressure_sample previous = sample == first ? (amdcc_pressure_sample){0} : sample[-1];
        *sample++ = (amdcc_pressure_sample){.line = line ? line : previous.line,
                                            .sgprs = profiler->live[0].size,
                                            .vgprs = block->has_lanes ? profiler->live[1].size : previous.vgprs,
                                            .loop_depth = block->loop_depth};
    }
}

static int by_line(const void *a, const void *b)
{
    uint32_t first = ((const amdcc_live_value *)a)->line, second = ((const amdcc_live_value *)b)->line;
    return (first > second) - (first < second);
}

static int by_size(const void *a, const void *b)
{
    uint32_t first = ((const amdcc_live_value *)a)->registers, second = ((const amdcc_live_value *)b)->registers;
    return first == second ? by_line(a, b) : first < second ? 1 : -1;
}

static void list_live_values(const Profiler *profiler, const LiveSet *live, amdcc_pressure_peak *peak)
{
    amdcc_live_value *values = arena_array(profiler->reporter->arena, amdcc_live_value, live->size);
    TempSet temps = live_set_store(live, profiler->scratch);
    size_t count = 0;
    temp_set_foreach (temp, temps)
        values[count++] = (amdcc_live_value){.line = profiler->lines[temp], .registers = 1};
    qsort(values, count, sizeof *values, by_line);
    for (size_t i = 0; i < count; i++) {
        if (peak->value_count && values[peak->value_count - 1].line == values[i].line) {
            values[peak->value_count - 1].registers++;
            continue;
        }
        values[i].name = values[i].line ? name_on_line(profiler->reporter, values[i].line) : NULL;
        values[peak->value_count++] = values[i];
    }
    qsort(values, peak->value_count, sizeof *values, by_size);
    peak->values = values;
}

static amdcc_pressure_peak describe_peak(Profiler *profiler, bool is_vector)
{
    const Reporter *reporter = profiler->reporter;
    const uint32_t *starts = reporter->block_starts.items;
    amdcc_pressure_peak peak = {0};
    uint32_t index = 0;
    for (uint32_t i = 0; i < vec_last(&reporter->block_starts); i++) {
        uint32_t registers = is_vector ? reporter->samples[i].vgprs : reporter->samples[i].sgprs;
        if (registers > peak.registers) {
            peak = (amdcc_pressure_peak){.registers = registers, .line = reporter->samples[i].line};
            index = i;
        }
    }
    BlockId block = 0;
    while (starts[block + 1] <= index)
        block++;
    enter_block(profiler, block);
    for (uint32_t i = starts[block]; i <= index; i++)
        step(profiler, &mir_block(profiler->function, block)->code.items[i - starts[block]]);
    list_live_values(profiler, &profiler->live[is_vector], &peak);
    return peak;
}

void report_pressure(Reporter *reporter, MirFunction *function, Arena *scratch)
{
    Arena before = *scratch;
    uint32_t count = 0, temps = function->banks.count;
    reporter->lines = &function->source->module->lines;
    reporter->block_starts.count = 0;
    vec_foreach (const MirBlock, block, &function->blocks) {
        vec_push(reporter->arena, &reporter->block_starts, count);
        count += block->code.count;
    }
    vec_push(reporter->arena, &reporter->block_starts, count);
    reporter->samples = arena_array(reporter->arena, amdcc_pressure_sample, count);

    Profiler profiler = {.reporter = reporter,
                         .function = function,
                         .scratch = scratch,
                         .liveness = mir_liveness(function, scratch),
                         .live = {live_set_new(scratch, temps), live_set_new(scratch, temps)},
                         .lines = arena_zeroed(scratch, uint32_t, temps)};
    for (BlockId id = 0; id < function->blocks.count; id++)
        sample_block(&profiler, id);

    Text name = ir_global(function->source->module, function->source->global)->name;
    amdcc_function_report report = {.name = copy_string(reporter->arena, name),
                                    .name_length = name.length,
                                    .is_entry_point = ir_is_entry_point(function->source),
                                    .samples = reporter->samples,
                                    .sample_count = count};
    report.sgpr_peak = describe_peak(&profiler, false);
    report.vgpr_peak = describe_peak(&profiler, true);
    vec_push(reporter->arena, &reporter->reports, report);
    vec_push(reporter->arena, &reporter->functions, function->source->global);
    arena_rewind(scratch, &before);
}

/* Allocation keeps the blocks and the order in them, so a spill's place among the other instructions is close enough.
 * A block that it added counts as the end of the one before. */
void report_spills(Reporter *reporter, const MirFunction *function, uint32_t code_bytes)
{
    const uint32_t *starts = reporter->block_starts.items;
    uint32_t end = 0;
    vec_foreach (const BlockId, id, &function->layout) {
        const MirBlock *block = mir_block(function, *id);
        uint32_t start = *id + 1 < reporter->block_starts.count ? starts[*id] : end;
        end = *id + 1 < reporter->block_starts.count ? starts[*id + 1] : end;
        uint64_t others = 0, passed = 0;
        vec_foreach (const MirInstr, instr, &block->code)
            others += !(instr->flags & (MIR_IS_SPILL | MIR_IS_RELOAD));
        vec_foreach (const MirInstr, instr, &block->code) {
            uint64_t index = start + (others ? passed * (end - start) / others : 0);
            amdcc_pressure_sample *sample = &reporter->samples[MIN(index, end - 1)];
            sample->spills += (instr->flags & MIR_IS_SPILL) != 0;
            sample->reloads += (instr->flags & MIR_IS_RELOAD) != 0;
            passed += !(instr->flags & (MIR_IS_SPILL | MIR_IS_RELOAD));
        }
    }
    vec_last(&reporter->reports).code_bytes = code_bytes;
}

/* Occupancy. */

static uint32_t excess_over(uint32_t used, uint32_t allowed)
{
    return used > allowed ? used - allowed : 0;
}

static amdcc_occupancy describe_occupancy(Arena *arena, const Target *target, const amdcc_function_report *report,
                                          unsigned extra_sgprs, unsigned group_size)
{
    unsigned vgprs = target_total_vgprs(target, report->vgprs, report->agprs);
    unsigned for_registers = MIN(target_waves_for_vgprs(target, vgprs), target_waves_for_sgprs(target, report->sgprs));
    unsigned waves = MIN(for_registers, target_waves_for_lds(target, report->lds_bytes, group_size));
    amdcc_occupancy_step *steps = arena_array(arena, amdcc_occupancy_step, target->max_waves);
    amdcc_occupancy occupancy = {.waves = waves, .max_waves = target->max_waves, .steps = steps};
    for (unsigned step = target->max_waves; step; step--)
        steps[occupancy.step_count++] =
            (amdcc_occupancy_step){step, target_max_sgprs(target, step, extra_sgprs), target_max_vgprs(target, step)};
    if (waves >= target_waves_for_lds(target, 0, group_size))
        return occupancy;

    uint32_t lds = report->lds_bytes;
    while (target_waves_for_lds(target, lds, group_size) <= waves)
        lds = (lds - 1) / target->lds_granule * target->lds_granule;
    occupancy.excess_lds_bytes = report->lds_bytes - lds;
    occupancy.excess_vgprs = excess_over(vgprs, target_max_vgprs(target, waves + 1));
    occupancy.excess_sgprs = excess_over(report->sgprs, target_max_sgprs(target, waves + 1, extra_sgprs) + extra_sgprs);
    return occupancy;
}

void report_resources(Reporter *reporter, const Program *program)
{
    for (uint32_t i = 0; i < reporter->reports.count; i++) {
        amdcc_function_report *report = &reporter->reports.items[i];
        GlobalId id = reporter->functions.items[i];
        const FunctionSummary *summary = &program->functions[id];
        const Resources *total = &summary->total;
        unsigned extra_sgprs = target_extra_sgprs(program->target, total->uses_vcc, total->uses_flat_scratch);
        report->sgprs = total->sgprs + extra_sgprs;
        report->vgprs = total->vgprs;
        report->agprs = total->agprs;
        report->lds_bytes = summary->lds_size;
        report->scratch_bytes = total->scratch_size;
        report->has_dynamic_stack = total->has_dynamic_stack;
        report->sgpr_spills = summary->sgpr_spills;
        report->vgpr_spills = summary->vgpr_spills;
        uint32_t group_size = ir_global(program->module, id)->function->attributes.max_group_size;
        report->occupancy = describe_occupancy(reporter->arena, program->target, report, extra_sgprs,
                                               group_size ? group_size : MAX_GROUP_SIZE);
    }
}
