/* Keeps float arithmetic in its place among the instructions that set the mode. To the other passes it is pure. */
#include "ir/build.h"
#include "lower/legal.h"

enum {
    ROUNDING_BITS = 4
};

static bool mentions(Text text, Text word)
{
    for (; text.length; text = (Text){text.bytes + 1, text.length - 1})
        if (text_starts_with(text, word))
            return true;
    return false;
}

/* What an instruction may set. Each includes the one before. */
typedef enum ModeChange {
    SETS_NOTHING,
    SETS_MODE,
    SETS_ROUNDING,
} ModeChange;

static ModeChange change_by(const IrFunction *function, const IrValue *value)
{
    if (value->op == IR_SCALAR_MACHINE && value->index == OP_S_SETREG_B32) {
        uint32_t field = (uint32_t)ir_value(function, value->operands[0])->bits;
        if (hwreg_id(field) == HWREG_MODE)
            return hwreg_first_bit(field) < ROUNDING_BITS ? SETS_ROUNDING : SETS_MODE;
    } else if (value->op == IR_INLINE_ASM) {
        Text text = function->calls.items[value->index].assembly;
        if (mentions(text, TEXT("s_setreg")) || mentions(text, TEXT("s_round_mode")) ||
            mentions(text, TEXT("s_denorm_mode")))
            return SETS_ROUNDING;
    }
    return SETS_NOTHING;
}

static inline bool may_set_mode(const IrValue *value)
{
    return value->op == IR_SCALAR_MACHINE || value->op == IR_INLINE_ASM;
}

static ModeChange change_in(const IrFunction *function)
{
    ModeChange most = SETS_NOTHING;
    if (ir_may_contain(function, IR_SCALAR_MACHINE) || ir_may_contain(function, IR_INLINE_ASM))
        vec_foreach (const IrValue, value, &function->values)
            if (may_set_mode(value))
                most = MAX(most, change_by(function, value));
    return most;
}

static bool depends_on_mode(const IrFunction *function, const IrValue *value)
{
    if (!ir_op_is(value->op, CLASS_FLOAT | CLASS_CAST) && value->op != IR_MACHINE && value->op != IR_REDUCE)
        return false;
    if (value->op == IR_MACHINE && opcode_is((Opcode)value->index, OPF_SCALES))
        return true;
    const TypeTable *types = &function->module->types;
    return value->op != IR_FNEG && value->op != IR_FABS && value->op != IR_BITCAST && value->op != IR_IS_FPCLASS &&
           (type_scalar_kind(types, value->type) == KIND_FLOAT ||
            type_scalar_kind(types, ir_type_of(function, value->operands[0])) == KIND_FLOAT);
}

/* If the mode is set first of all, as Triton does it, nothing could move above that. */
static bool needs_pins(const IrFunction *function, bool calls_set_mode)
{
    bool has_begun = false;
    vec_foreach (const IrBlock, block, &function->blocks) {
        vec_foreach (const ValueId, id, &block->code) {
            const IrValue *value = ir_value(function, *id);
            if (!has_begun)
                has_begun = depends_on_mode(function, value) || ir_has_trait(value, TRAIT_TERMINATOR);
            else if (may_set_mode(value) ? change_by(function, value) : value->op == IR_CALL && calls_set_mode)
                return true;
        }
    }
    return false;
}

static bool has_flag(const IrValue *value)
{
    return value->op == IR_MACHINE && opcode_info((Opcode)value->index)->def_count > 1;
}

static ValueId pin(IrBuilder *builder, ValueId value)
{
    return ir_unary(builder, IR_PIN, value);
}

static void pin_arithmetic(IrFunction *function)
{
    IrBuilder builder = {.function = function};
    for (BlockId block = 0; block < function->blocks.count; block++) {
        IdVec code = ir_take_code(&builder, block);
        vec_foreach (const ValueId, id, &code) {
            IrValue value = ir_visit(&builder, *id);
            bool is_bound = depends_on_mode(function, &value);
            for (uint32_t i = 0; is_bound && i < value.operand_count; i++)
                value.operands[i] = pin(&builder, value.operands[i]);
            /* An instruction's second result finds it as its operand. */
            if (is_bound && ir_type(function, value.type)->kind != KIND_STRUCT && !has_flag(&value))
                ir_replace(function, *id, pin(&builder, ir_append(&builder, &value)));
            else
                ir_keep(&builder, *id);
        }
    }
    ir_resolve_all(function);
}

void bind_to_float_mode(IrModule *module, Arena *scratch)
{
    ModeChange *changes = arena_array(scratch, ModeChange, module->globals.count);
    bool calls_set_mode = false;
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const IrGlobal *global = ir_global(module, id);
        changes[id] = ir_has_body(global) ? change_in(global->function) : SETS_NOTHING;
        calls_set_mode |= changes[id] && !ir_is_entry_point(global->function);
        module->sets_rounding |= changes[id] == SETS_ROUNDING;
    }
    for (GlobalId id = 0; id < module->globals.count; id++) {
        const IrGlobal *global = ir_global(module, id);
        if (ir_has_body(global) && (calls_set_mode || changes[id]) && needs_pins(global->function, calls_set_mode))
            pin_arithmetic(global->function);
    }
}
