/* Instructions, phis and their operands. */
#include "mir/read/reader.h"

enum {
    LONGEST_OPCODE = 64,
    MOST_DWORDS = 4096, /* In one instruction. */
};

static Text lower_opcode_name(unsigned opcode, char bytes[LONGEST_OPCODE])
{
    uint32_t length = 0;
    for (const char *c = mir_opcode_name(opcode); *c && length < LONGEST_OPCODE; c++)
        bytes[length++] = lower_case(*c);
    return (Text){bytes, length};
}

static void index_opcodes(Reader *reader)
{
    char bytes[LONGEST_OPCODE];
    id_table_reserve(reader->arena, &reader->opcodes, MIR_OPCODE_END);
    for (unsigned opcode = OP_INVALID + 1; opcode < MIR_OPCODE_END; opcode++)
        id_table_add(reader->arena, &reader->opcodes, hash_text(lower_opcode_name(opcode, bytes)), opcode);
}

static bool opcode_matches(const void *name, uint32_t opcode)
{
    char bytes[LONGEST_OPCODE];
    return text_equals(*(const Text *)name, lower_opcode_name(opcode, bytes));
}

static unsigned read_opcode(Reader *reader)
{
    Place place = reader_place(reader);
    Text name = read_word(reader);
    if (!reader->opcodes.count)
        index_opcodes(reader);
    uint32_t opcode = id_table_find(&reader->opcodes, hash_text(name), opcode_matches, &name);
    if (!name.length)
        reader_expected(reader, "an opcode");
    if (opcode == ID_TABLE_MISSING)
        reader_fail(reader, place, "there is no opcode '%.*s'", TEXT_ARGS(name));
    return opcode;
}

/* After the '%'. The first mention of a number gives it its bank. */
static Temp read_temp(Reader *reader, Place place)
{
    MirFunction *function = reader->function;
    const char *letter = *reader->at ? strchr(BANK_LETTERS, *reader->at) : NULL;
    if (!letter)
        reader_fail(reader, place, "a temporary is %%s, %%v or %%a, and a number");
    reader->at++;
    Bank bank = *letter == 's' ? BANK_SGPR : *letter == 'v' ? BANK_VGPR : BANK_AGPR;
    Temp temp = read_index(reader);
    if (temp == NO_TEMP)
        reader_fail(reader, place, "temporaries count from 1");
    if (temp >= function->banks.count + reader->spare_temps)
        reader_fail(reader, place, "the temporary's number is too large for so short a text");
    for (; function->banks.count <= temp; reader->spare_temps--)
        vec_push(reader->arena, &function->banks, NO_BANK);
    uint8_t *known = &function->banks.items[temp];
    if (*known != NO_BANK && *known != bank)
        reader_fail(reader, place, "temporary %u is %%%c%u elsewhere, and the banks share their numbers", temp,
                    BANK_LETTERS[*known], temp);
    *known = (uint8_t)bank;
    return temp;
}

/* What may follow a temporary or an undefined value. */
static MirOperand read_constraints(Reader *reader, MirOperand operand)
{
    operand.reg = reader->stage == MIR_SELECTED ? 0 : NO_REG;
    if (*reader->at == '@') {
        reader->at++;
        unsigned dwords;
        Place place = reader_place(reader);
        if (!accept_register(reader, &operand.reg, &dwords) || dwords != 1)
            reader_fail(reader, place, "one register must follow the '@'");
        operand.flags = reader->stage == MIR_SELECTED ? MIR_FIXED : 0;
    }
    for (uint32_t bit; *reader->at == ':'; operand.flags |= (uint8_t)(1U << bit)) {
        const char *flag = ++reader->at;
        if (!accept_word(reader, OPERAND_FLAG_WORDS, &bit) || 1U << bit == MIR_JOINED) {
            reader->at = flag;
            reader_expected(reader, "fixed, tied, early or kill");
        }
    }
    return operand;
}

/* Adds one dword, or all those of a register's name. */
static bool accept_dwords(Reader *reader)
{
    Place place = reader_place(reader);
    MirOperand operand = {0};
    unsigned dwords = 1;
    uint32_t bank;
    if (accept_token(reader, "%")) {
        operand = read_constraints(reader, mir_temp(read_temp(reader, place)));
    } else if (is_at_number(reader)) {
        operand = mir_immediate64(read_number(reader));
        if (operand.reg == WIDEN_IMPOSSIBLE)
            reader_fail(reader, place, "no operand can hold this constant");
    } else if (accept_token(reader, "@")) {
        operand = (MirOperand){.kind = MIR_SYMBOL, .value = read_global(reader)};
    } else if (accept_word(reader, "undef.s undef.v undef.a", &bank)) {
        operand = read_constraints(reader, mir_undef((Bank)bank));
    } else if (!accept_token(reader, "off")) {
        operand.kind = MIR_REGISTER;
        if (!accept_register(reader, &operand.reg, &dwords))
            return false;
    }
    for (; dwords--; operand.reg++)
        vec_push(reader->arena, &reader->operands, operand);
    return true;
}

static bool accept_operand(Reader *reader)
{
    uint32_t first = reader->operands.count;
    if (accept_token(reader, "[")) {
        do {
            if (!accept_dwords(reader))
                reader_expected(reader, reader->operands.count == first ? "an operand" : "an operand or ']'");
        } while (!accept_token(reader, "]"));
    } else if (!accept_dwords(reader)) {
        return false;
    }
    for (uint32_t i = first + 1; i < reader->operands.count; i++)
        reader->operands.items[i].flags |= MIR_JOINED;
    return true;
}

static void read_operands(Reader *reader)
{
    if (!accept_operand(reader))
        return;
    while (accept_token(reader, ",")) {
        if (!accept_operand(reader))
            reader_expected(reader, "an operand");
    }
}

static MirOperand *keep_operands(Reader *reader, uint32_t first)
{
    return arena_copy(reader->arena, reader->operands.items + first,
                      (reader->operands.count - first) * sizeof(MirOperand));
}

static void read_phi(Reader *reader, ReadBlock *block, Place place)
{
    if (reader->operands.count != 1 || reader->operands.items->kind != MIR_TEMP)
        reader_fail(reader, place, "a phi defines one temporary");
    if (block->block.code.count)
        reader_fail(reader, place, "a phi must come before the block's instructions");
    read_operands(reader);
    MirPhi phi = {*reader->operands.items, keep_operands(reader, 1), place};
    Graph graph = bank_graph(mir_bank(reader->function, phi.def.value));
    vec_push(reader->arena, &block->block.edges[graph].phis, phi);
    vec_push(reader->arena, &block->phi_sizes[graph], reader->operands.count - 1);
}

static uint32_t read_assembly(Reader *reader)
{
    Text text = read_string(reader);
    VEC(Reg) clobbers = {0};
    for (uint32_t reg = 0; accept_field(reader, FIELD_REGISTER, "clobber", 0, &reg);)
        vec_push(reader->arena, &clobbers, (Reg)reg);
    vec_push(reader->arena, &reader->function->assemblies, (MirAssembly){text, clobbers.items, clobbers.count});
    return reader->function->assemblies.count - 1;
}

static void reset_instr_fields(MirInstr *instr)
{
    Modifiers *mods = &instr->modifiers;
    const OpcodeInfo *info = fields_info(instr);
    INSTR_FIELDS(RESET_FIELD)
}

static bool accept_instr_field(Reader *reader, MirInstr *instr)
{
    Modifiers *mods = &instr->modifiers;
    const OpcodeInfo *info = fields_info(instr);
    uint32_t value;
    INSTR_FIELDS(READ_FIELD)
    return false;
}

void read_instruction(Reader *reader, ReadBlock *block)
{
    Place place = reader_place(reader);
    reader->operands.count = 0;
    vec_reserve(reader->arena, &reader->operands, 1);
    read_operands(reader);
    uint32_t def_count = reader->operands.count;
    if (def_count)
        expect_token(reader, "=");
    if (accept_token(reader, "phi")) {
        read_phi(reader, block, place);
        return;
    }
    unsigned opcode = read_opcode(reader);
    read_operands(reader);
    if (reader->operands.count > MOST_DWORDS)
        reader_fail(reader, place, "an instruction can have at most %d dwords of operands", MOST_DWORDS);

    MirInstr instr = {.opcode = (uint16_t)opcode,
                      .def_count = (uint16_t)def_count,
                      .use_count = (uint16_t)(reader->operands.count - def_count),
                      .operands = keep_operands(reader, 0),
                      .place = place};
    reset_instr_fields(&instr);
    if (opcode == MIR_INLINE_ASM)
        instr.detail = read_assembly(reader);
    while (!is_at_end_of_line(reader)) {
        if (!accept_instr_field(reader, &instr))
            reader_expected(reader, "an operand, or a field that this opcode has");
    }
    vec_push(reader->arena, &block->block.code, instr);
}
