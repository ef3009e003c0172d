/* Keeps the combiner's facts in step with what it builds and replaces. */
#include "opt/combine/combiner.h"

void cover_new_values(Combiner *combiner)
{
    while (combiner->facts.count < combiner->function->values.count)
        vec_push_moving(combiner->scratch, &combiner->facts, (Facts){.demanded = UINT64_MAX, .roles = ROLE_DATA});
    combiner->levels = likely_uniformity(combiner->function);
    combiner->bits = bit_analysis(combiner->function);
}

void replace_value(Combiner *combiner, ValueId old, ValueId better)
{
    Facts *facts = all_facts(combiner);
    const IrValue *value = ir_value(combiner->function, old);
    for (uint32_t i = 0; i < value->operand_count; i++)
        facts[value->operands[i]].uses -= facts[value->operands[i]].uses != 0;
    facts[better].uses += facts[old].uses;
    ir_replace(combiner->function, old, better);
}

void note_alteration(IrValue *value, Facts *facts)
{
    value->flags &= (uint16_t) ~(IR_NUW | IR_NSW | IR_EXACT | IR_INBOUNDS);
    facts->is_altered = ~facts->demanded & low_mask(tracked_width(value->type));
}
