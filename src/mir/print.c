/* The machine IR as text, for dumps and messages. docs/machine-ir.md describes it, and read/ reads it back. */
#include "ir/module.h"
#include "mir/build.h"
#include "mir/fields.h"
#include "mir/liveness.h"
#include "mir/passes.h"

static void print_word(const char *before, const char *words, unsigned index, Buffer *out)
{
    buffer_string(out, before);
    buffer_text(out, nth_word(words, index));
}

static void print_set(const char *before, const char *words, uint32_t set, Buffer *out)
{
    for (; set; set &= set - 1)
        print_word(before, words, trailing_zeros(set), out);
}

static void print_field(FieldKind kind, const char *words, uint32_t value, Buffer *out)
{
    if (kind == FIELD_SET)
        print_set(" ", words, value, out);
    else if (kind == FIELD_CHOICE)
        print_word(" ", words, value, out);
    else
        buffer_format(out, kind == FIELD_HEX ? " %s:%#x" : kind == FIELD_NUMBER ? " %s:%d" : " %s:", words, value);
    if (kind == FIELD_REGISTER)
        register_print((Reg)value, 1, out);
}

#define PRINT_FIELD(kind, when, words, place, bits, usual)                                                             \
    if ((when) && (place) != (usual))                                                                                  \
        print_field(kind, words, place, out);

static void print_string(Text text, Buffer *out)
{
    buffer_char(out, '"');
    for (uint32_t i = 0; i < text.length; i++) {
        uint8_t c = (uint8_t)text.bytes[i];
        buffer_format(out, c < ' ' || c == 0x7f || c == '"' || c == '\\' || c == ';' ? "\\%02X" : "%c", c);
    }
    buffer_char(out, '"');
}

void mir_print_name(Text name, Buffer *out)
{
    uint32_t length = 0;
    while (length < name.length && is_name_character(name.bytes[length]))
        length++;
    if (length && length == name.length)
        buffer_text(out, name);
    else
        print_string(name, out);
}

static void print_dword(const MirFunction *function, MirOperand operand, bool has_register, Buffer *out)
{
    switch ((MirOperandKind)operand.kind) {
    case MIR_ABSENT:
        buffer_string(out, "off");
        return;
    case MIR_REGISTER:
        register_print(operand.reg, 1, out);
        return;
    case MIR_IMMEDIATE: {
        uint64_t bits = operand_bits(mir_constant_operand(operand));
        if (bits + 16 <= 80)
            buffer_signed(out, (int64_t)bits);
        else
            buffer_hex(out, bits);
        return;
    }
    case MIR_SYMBOL:
        buffer_char(out, '@');
        mir_print_name(ir_global(function->source->module, operand.value)->name, out);
        return;
    case MIR_UNDEF:
        buffer_format(out, "undef.%c", BANK_LETTERS[operand.value]);
        break;
    case MIR_TEMP:
        buffer_format(out, "%%%c%u", BANK_LETTERS[mir_bank(function, operand.value)], operand.value);
        break;
    }
    if ((has_register || (operand.flags & MIR_FIXED)) && operand.reg != NO_REG) {
        buffer_char(out, '@');
        register_print(operand.reg, 1, out);
    }
    /* Until allocation, the register is enough to show that it is fixed. */
    print_set(":", OPERAND_FLAG_WORDS, operand.flags & ~(MIR_JOINED | (has_register ? 0U : MIR_FIXED)), out);
}

/* Whether the dwords have one name, such as v[4:7] or exec. */
static bool is_register_range(const MirOperand *first, unsigned size)
{
    bool is_range = reg_is_sgpr(first->reg) || !reg_is_scalar(first->reg) ||
                    (size == 2 && (first->reg == REG_VCC || first->reg == REG_EXEC));
    for (unsigned i = 0; i < size; i++)
        is_range &= first[i].kind == MIR_REGISTER && first[i].reg == first->reg + i;
    return is_range;
}

static void print_operands(const MirFunction *function, const MirOperand *first, unsigned count, bool have_registers,
                           Buffer *out)
{
    for (unsigned at = 0, size; at < count; at += size) {
        size = mir_operand_size(first + at, first + count);
        buffer_string(out, at ? ", " : "");
        if (is_register_range(first + at, size)) {
            register_print(first[at].reg, size, out);
            continue;
        }
        for (unsigned i = 0; i < size; i++) {
            buffer_string(out, i ? " " : size > 1 ? "[" : "");
            print_dword(function, first[at + i], have_registers, out);
        }
        buffer_string(out, size > 1 ? "]" : "");
    }
}

void mir_print_instr(const MirFunction *function, const MirInstr *instr, Buffer *out)
{
    print_operands(function, mir_defs(instr), instr->def_count, function->layout.count, out);
    buffer_string(out, instr->def_count ? " = " : "");
    for (const char *c = mir_opcode_name(instr->opcode); *c; c++)
        buffer_char(out, lower_case(*c));
    buffer_string(out, instr->use_count ? " " : "");
    print_operands(function, mir_uses(instr), instr->use_count, function->layout.count, out);
    if (instr->opcode == MIR_INLINE_ASM) {
        const MirAssembly *assembly = &function->assemblies.items[instr->detail];
        buffer_char(out, ' ');
        print_string(assembly->text, out);
        for (uint32_t i = 0; i < assembly->clobber_count; i++)
            print_field(FIELD_REGISTER, "clobber", assembly->clobbers[i], out);
    }
    const Modifiers *mods = &instr->modifiers;
    const OpcodeInfo *info = fields_info(instr);
    INSTR_FIELDS(PRINT_FIELD)
}

static void print_edges(const char *name, const MirEdges *edges, Buffer *out)
{
    buffer_format(out, " %s(", name);
    vec_foreach (const BlockId, predecessor, &edges->predecessors)
        buffer_format(out, "b%u ", *predecessor);
    buffer_string(out, "->");
    for (uint32_t i = 0; i < edges->successor_count; i++)
        buffer_format(out, " b%u", edges->successors[i]);
    buffer_char(out, ')');
}

/* The allocator breaks ties in the order of a live set's words, which dates from before scheduling. */
static void print_live_order(const MirFunction *function, BlockId id, Buffer *out)
{
    for (Bank bank = 0; function->liveness && !function->layout.count && bank < BANK_COUNT; bank++) {
        TempSet live = function->liveness->blocks[id].in[bank];
        if (live.word_count < 2)
            continue;
        print_word(" ", ORDER_WORDS, bank, out);
        for (uint32_t i = 0; i < live.word_count; i++)
            buffer_format(out, "%c%u", i ? ',' : ':', live.words[i].index);
    }
}

static void print_block(const MirFunction *function, BlockId id, Buffer *out)
{
    const MirBlock *block = mir_block(function, id);
    buffer_format(out, "b%u:", id);
    print_edges("wave", &block->edges[WAVE], out);
    if (block->has_lanes)
        print_edges("lanes", &block->edges[LANES], out);
    BLOCK_FIELDS(PRINT_FIELD)
    print_live_order(function, id, out);
    buffer_char(out, '\n');

    for (Graph graph = 0; graph < GRAPH_COUNT; graph++) {
        vec_foreach (const MirPhi, phi, &block->edges[graph].phis) {
            buffer_string(out, "    ");
            print_dword(function, phi->def, function->layout.count, out);
            buffer_string(out, " = phi ");
            print_operands(function, phi->operands, block->edges[graph].predecessors.count, false, out);
            buffer_char(out, '\n');
        }
    }
    vec_foreach (const MirInstr, instr, &block->code) {
        buffer_string(out, "    ");
        mir_print_instr(function, instr, out);
        buffer_char(out, '\n');
    }
}

/* Only what the processor's name doesn't imply. */
static void print_target(const Target *target, Buffer *out)
{
    Target usual;
    target_init(&usual, text_from(target->name), TEXT(""), target->os, &(Text){0});
    buffer_string(out, target->os == OS_AMDPAL ? " amdpal" : "");
    if (target->wave_size != usual.wave_size)
        buffer_format(out, " +wavefrontsize%u", target->wave_size);
    if (target->uses_flat_scratch != usual.uses_flat_scratch)
        buffer_string(out, " +enable-flat-scratch");
    if (target->cumode != usual.cumode)
        buffer_string(out, " +cumode");
    if (target->xnack != usual.xnack)
        buffer_string(out, target->xnack == SETTING_ON ? " +xnack" : " -xnack");
    if (target->sramecc != usual.sramecc)
        buffer_string(out, target->sramecc == SETTING_ON ? " +sramecc" : " -sramecc");
}

static void print_used_registers(const MirFunction *function, Buffer *out)
{
    for (Bank bank = 0; bank < BANK_COUNT; bank++) {
        const BitWord *used = function->usage[bank].registers;
        for (unsigned first = 0, end; (first = bitset_next(used, BANK_SIZE, first)) < BANK_SIZE; first = end) {
            end = first + 1;
            while (end % LONGEST_RANGE && bitset_has(used, end) && (bank != BANK_SGPR || end != REG_VCC))
                end++;
            buffer_string(out, " used:");
            register_print((Reg)(bank * BANK_SIZE + first), end - first, out);
        }
    }
}

void mir_print_header(const MirFunction *function, MirStage stage, Buffer *out)
{
    const IrFunction *source = function->source;
    for (HeaderLine line = 0; line < LINE_COUNT; line++) {
        size_t start = out->length;
        print_word(line ? "  " : "", LINE_WORDS, line, out);
        size_t empty = out->length;
        if (line == LINE_FUNCTION) {
            buffer_string(out, " @");
            mir_print_name(ir_function_name(source), out);
            print_word(" ", STAGE_WORDS, stage, out);
        }
        FUNCTION_FIELDS(PRINT_FIELD)
        if (line == LINE_TARGET)
            print_target(function->target, out);
        if (line == LINE_ALLOCATION)
            print_used_registers(function, out);
        if (out->length == empty || (line == LINE_ALLOCATION && stage != MIR_ALLOCATED))
            out->length = start;
        else
            buffer_char(out, '\n');
    }
}

void mir_print_blocks(const MirFunction *function, Buffer *out)
{
    for (uint32_t i = 0; i < function->blocks.count; i++)
        print_block(function, function->layout.count ? function->layout.items[i] : i, out);
}
