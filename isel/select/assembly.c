/* Inline assembly's constraints. Its text is parsed once its operands have registers. */
#include "isel/select/selector.h"

enum {
    MOST_OPERANDS = 64
};

typedef struct Constraint {
    bool is_output;
    bool is_early;
    bool is_immediate;
    int tied_output; /* Or -1. */
    Bank bank;
    Reg reg; /* Or NO_REG. */
    uint32_t dwords;
} Constraint;

typedef struct Statement {
    Constraint constraints[MOST_OPERANDS];
    uint32_t count;
    uint32_t output_count;
    VEC(Reg) clobbers;
} Statement;

static _Noreturn void reject(const Selector *s, Text constraint, const char *cause)
{
    job_fail(s->function->module->job, s->place, "the constraint '%.*s' %s", TEXT_ARGS(constraint), cause);
}

static Text after(Text text, uint32_t count)
{
    return (Text){text.bytes + count, text.length - count};
}

static bool parse_braced_register(Text text, Reg *reg, unsigned *dwords)
{
    return text.length > 2 && text.bytes[0] == '{' && text.bytes[text.length - 1] == '}' &&
           register_parse((Text){text.bytes + 1, text.length - 2}, reg, dwords);
}

static bool is_allocatable(const Selector *s, Reg reg)
{
    bool is_stack = reg >= ABI_STACK_POINTER && reg <= ABI_BASE_POINTER &&
                    (s->mir->frame.base != REG_NULL || s->mir->frame.has_calls || s->mir->frame.has_dynamic_allocas);
    if (reg_is_sgpr(reg))
        return reg < s->mir->max_sgprs && !is_stack && (reg >= 4 || s->target->uses_flat_scratch);
    if (reg_is_vgpr(reg))
        return reg < VGPR(s->mir->max_vgprs);
    return reg_is_agpr(reg) ? reg < AGPR(s->mir->max_agprs) : reg == REG_VCC || reg == REG_VCC_HI;
}

static void parse_clobber(Selector *s, Statement *statement, Text text)
{
    Reg reg;
    unsigned dwords;
    /* The statement is taken to read and write memory, SCC and m0 anyway. */
    if (!parse_braced_register(after(text, 1), &reg, &dwords) || reg == REG_SCC || reg == REG_M0 || reg == REG_EXEC)
        return;
    if (reg_is_agpr(reg) && !s->target->agpr_count)
        return;
    for (unsigned i = 0; i < dwords; i++) {
        if (!is_allocatable(s, (Reg)(reg + i)))
            reject(s, text, "names a register that is reserved or beyond the function's limit");
        vec_push(s->mir->arena, &statement->clobbers, (Reg)(reg + i));
    }
}

static Constraint parse_operand(const Selector *s, const Statement *statement, Text whole)
{
    Constraint constraint = {.is_output = whole.bytes[0] == '=', .tied_output = -1, .reg = NO_REG};
    Text text = after(whole, constraint.is_output);
    constraint.is_early = text.length && text.bytes[0] == '&';
    text = after(text, constraint.is_early);
    unsigned dwords;
    if (parse_braced_register(text, &constraint.reg, &dwords)) {
        if (!is_allocatable(s, constraint.reg) || !is_allocatable(s, (Reg)(constraint.reg + dwords - 1)))
            reject(s, whole, "names a register that is reserved or beyond the function's limit");
        constraint.bank = reg_is_scalar(constraint.reg) ? BANK_SGPR
                          : reg_is_vgpr(constraint.reg) ? BANK_VGPR
                                                        : BANK_AGPR;
        constraint.dwords = dwords;
        return constraint;
    }
    char letter = text.length == 1 ? text.bytes[0] : '?';
    if (letter >= '0' && letter <= '9' && !constraint.is_output && (uint32_t)(letter - '0') < statement->output_count) {
        constraint.tied_output = letter - '0';
        constraint.bank = statement->constraints[constraint.tied_output].bank;
    } else if (letter == 'v' || letter == 's' || letter == 'r' || (letter == 'a' && s->target->agpr_count)) {
        constraint.bank = letter == 'v' ? BANK_VGPR : letter == 'a' ? BANK_AGPR : BANK_SGPR;
    } else if (letter && strchr("inIJABC", letter) && !constraint.is_output) {
        constraint.is_immediate = true;
    } else {
        reject(s, whole, "is not supported");
    }
    return constraint;
}

static void parse_constraints(Selector *s, Statement *statement, Text list)
{
    while (list.length) {
        const char *comma = memchr(list.bytes, ',', list.length);
        Text text = {list.bytes, comma ? (uint32_t)(comma - list.bytes) : list.length};
        list = after(list, text.length + !!comma);
        if (text.length && text.bytes[0] == '~') {
            parse_clobber(s, statement, text);
            continue;
        }
        if (!text.length || statement->count == MOST_OPERANDS)
            reject(s, text, "is empty, or one too many");
        Constraint constraint = parse_operand(s, statement, text);
        if (constraint.is_output && statement->output_count++ != statement->count)
            reject(s, text, "is an output after an input");
        statement->constraints[statement->count++] = constraint;
    }
}

static _Noreturn void fail(const Selector *s, const char *cause)
{
    job_fail(s->function->module->job, s->place, "inline assembly %s", cause);
}

static void set_size(const Selector *s, Constraint *constraint, uint32_t dwords)
{
    if (constraint->reg != NO_REG && constraint->dwords != dwords)
        fail(s, "names registers of another size than their operand's");
    constraint->dwords = dwords;
}

static uint32_t size_outputs(const Selector *s, Statement *statement, TypeId result)
{
    const Type *type = ir_type(s->function, result);
    if (statement->output_count != (type->kind == KIND_STRUCT ? type->count : result != TYPE_VOID))
        fail(s, "needs one output constraint for each result");
    uint32_t total = 0;
    for (uint32_t i = 0; i < statement->output_count; i++) {
        TypeId output = type->kind == KIND_STRUCT ? type->members[i].type : result;
        if (output == TYPE_I1 && statement->constraints[i].bank != BANK_SGPR)
            fail(s, "can give an i1 only in SGPRs");
        set_size(s, &statement->constraints[i], dword_count(s, output));
        total += statement->constraints[i].dwords;
    }
    return total;
}

static Tuple input_operand(Selector *s, const Statement *statement, Constraint *constraint, ValueId id)
{
    Tuple value = value_of(s, id);
    uint64_t bits;
    if (constraint->is_immediate) {
        if (!match_constant(value, &bits) || operand_constant(bits).widening == WIDEN_IMPOSSIBLE)
            fail(s, "needs a constant that fits an operand for each immediate constraint");
        return constant_tuple(s, bits, value.count);
    }
    if (ir_type_of(s->function, id) == TYPE_I1 && constraint->bank != BANK_SGPR)
        value = select_choice(s, id, constant32(s, 1), constant32(s, 0));
    set_size(s, constraint, value.count);
    if (constraint->tied_output >= 0 && statement->constraints[constraint->tied_output].dwords != value.count)
        fail(s, "ties operands of different sizes");
    return constraint->bank == BANK_SGPR   ? to_sgprs(s, value)
           : constraint->bank == BANK_VGPR ? to_vgprs(s, value)
                                           : to_agprs(s, value);
}

/* MIR_TIED serves only the first output, so each other tied pair is pinned to the lowest registers that are free. */
static void pin_tied_pairs(const Selector *s, Statement *statement)
{
    BitWord taken[BITSET_WORDS(REG_COUNT)] = {0};
    vec_foreach (const Reg, reg, &statement->clobbers)
        bitset_add(taken, *reg);
    for (const Constraint *c = statement->constraints; c != statement->constraints + statement->count; c++) {
        for (uint32_t i = 0; c->reg != NO_REG && i < c->dwords; i++)
            bitset_add(taken, c->reg + i);
    }
    for (Constraint *input = statement->constraints; input != statement->constraints + statement->count; input++) {
        if (input->tied_output < 0)
            continue;
        Constraint *output = &statement->constraints[input->tied_output];
        Reg reg = output->bank == BANK_SGPR ? SGPR(4) : output->bank == BANK_VGPR ? VGPR(0) : AGPR(0);
        for (; input->tied_output && output->reg == NO_REG;
             reg = (Reg)(reg + MIN(round_up(output->dwords, output->dwords > 2 ? 4 : 1), 4U))) {
            if (!is_allocatable(s, (Reg)(reg + output->dwords - 1)))
                fail(s, "has more tied operands than there are registers");
            if (bitset_next(taken, REG_COUNT, reg) >= reg + output->dwords)
                output->reg = reg;
        }
        input->reg = output->reg;
        for (uint32_t i = 0; output->reg != NO_REG && i < output->dwords; i++)
            bitset_add(taken, output->reg + i);
    }
}

static void apply_constraints(Selector *s, const Statement *statement, MirInstr *instr)
{
    MirOperand *operand = instr->operands;
    for (const Constraint *c = statement->constraints; c != statement->constraints + statement->count; c++) {
        uint32_t dwords = c->is_immediate ? 1 : c->dwords;
        if (c->is_output) {
            operand->flags = 0;
            for (uint32_t i = 0; i < dwords; i++)
                s->mir->banks.items[operand[i].value] = (uint8_t)c->bank;
        }
        if (c->reg != NO_REG)
            fix_operands(operand, dwords, c->reg);
        else if (!c->tied_output)
            flag_operands(operand, dwords, MIR_TIED);
        if (c->is_early && c->reg == NO_REG)
            flag_operands(operand, dwords, MIR_EARLY);
        operand += dwords;
    }
}

Tuple select_inline_assembly(Selector *s, const IrValue *call)
{
    const IrCall *site = &s->function->calls.items[call->index];
    Statement statement = {0};
    parse_constraints(s, &statement, site->constraints);
    uint32_t results = size_outputs(s, &statement, site->signature.result.type);
    if (statement.count - statement.output_count != call->operand_count)
        fail(s, "needs one input constraint for each argument");
    Tuple inputs[MOST_OPERANDS];
    for (uint32_t i = 0; i < call->operand_count; i++)
        inputs[i] = input_operand(s, &statement, &statement.constraints[statement.output_count + i], call->operands[i]);
    pin_tied_pairs(s, &statement);

    MirInstr *instr = emit(s, MIR_INLINE_ASM, (Def){BANK_VGPR, results}, NO_DEF, inputs, call->operand_count);
    apply_constraints(s, &statement, instr);
    instr->detail = s->mir->assemblies.count;
    vec_push(s->mir->arena, &s->mir->assemblies,
             (MirAssembly){site->assembly, statement.clobbers.items, statement.clobbers.count});
    Tuple result = {mir_defs(instr), results};
    open_lds(s);
    return result;
}
