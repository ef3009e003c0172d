#include "emit/write/dwarf.h"

enum {
    DWARF_VERSION = 4,
    ADDRESS_SIZE = 8,

    DW_TAG_COMPILE_UNIT = 0x11,
    DW_AT_NAME = 0x03,
    DW_AT_STMT_LIST = 0x10,
    DW_AT_LOW_PC = 0x11,
    DW_AT_HIGH_PC = 0x12,
    DW_FORM_ADDR = 0x01,
    DW_FORM_DATA4 = 0x06,
    DW_FORM_STRING = 0x08,
    DW_FORM_SEC_OFFSET = 0x17,

    DW_LNS_ADVANCE_PC = 2,
    DW_LNS_ADVANCE_LINE = 3,
    DW_LNS_SET_FILE = 4,
    DW_LNS_SET_COLUMN = 5,
    DW_LNE_END_SEQUENCE = 1,
    DW_LNE_SET_ADDRESS = 2,

    /* An opcode from OPCODE_BASE on makes a row, some words and from LINE_BASE lines after the last. */
    WORD_SIZE = 4,
    LINE_BASE = -5,
    LINE_RANGE = 14,
    OPCODE_BASE = 13,
    MOST_WORDS = (256 - OPCODE_BASE) / LINE_RANGE - 1,
};

/* clang-format off */
static const uint8_t abbreviations[] = {
    1, DW_TAG_COMPILE_UNIT, false,
    DW_AT_STMT_LIST, DW_FORM_SEC_OFFSET,
    DW_AT_LOW_PC,    DW_FORM_ADDR,
    DW_AT_HIGH_PC,   DW_FORM_DATA4,
    DW_AT_NAME,      DW_FORM_STRING,
    0, 0, 0,
};
/* clang-format on */

static const LineTable *lines_of(const Image *image)
{
    return &image->program->module->lines;
}

/* Rows. */

typedef VEC(LineRow) RowVec;

static bool is_same_line(const DebugLocation *a, const DebugLocation *b)
{
    return a->file == b->file && a->line == b->line && a->column == b->column;
}

/* A builder's location may lack a file, which DWARF can't say. */
static const DebugLocation *find_in_file(const LineTable *table, Place place)
{
    const DebugLocation *location = lines_find(table, place);
    return location && location->file ? location : NULL;
}

/* What has no location, such as a wait or a copy, goes with the next instruction that has one, which it serves. */
static void add_block_rows(const LineTable *table, const Code *code, uint32_t block, RowVec *rows)
{
    const InstrVec instrs = code->blocks.items[block].instrs;
    const DebugLocation *known = NULL;
    for (uint32_t i = 0, start = 0; i < instrs.count; i++) {
        const Instr *instr = &instrs.items[i];
        if (!instr->place || instr_has_symbol(instr) || instr->mods.variant == VARIANT_DUAL_Y)
            continue;
        if (!known || instr->place - known->place > known->last_place - known->place) {
            const DebugLocation *location = find_in_file(table, instr->place);
            if (!location)
                continue;
            bool is_prologue = !start && block == rows->items->block;
            if (!is_same_line(location, &vec_last(rows).location))
                vec_push(code->arena, rows, (LineRow){block, is_prologue ? i : start, *location});
            known = location;
        }
        start = i + (instr->mods.variant == VARIANT_DUAL_X ? 2 : 1);
    }
}

const LineRow *dwarf_rows(const Image *image, const Code *code)
{
    static const LineRow end = {.block = NO_BLOCK};
    if (!image->has_lines)
        return &end;
    const DebugLocation *own = find_in_file(lines_of(image), image->symbols.items[code->source->global].place);
    RowVec rows = {0};
    for (uint32_t block = 0; block < code->blocks.count; block++) {
        if (!rows.count && code->blocks.items[block].instrs.count)
            vec_push(code->arena, &rows, (LineRow){block, 0, own ? *own : (DebugLocation){.file = 1}});
        add_block_rows(lines_of(image), code, block, &rows);
    }
    vec_push(code->arena, &rows, end);
    return rows.items;
}

/* Text. The assembler makes the table itself. */

static void print_string(Text text, Buffer *out)
{
    buffer_char(out, '"');
    for (uint32_t i = 0; i < text.length; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            buffer_format(out, "\\%03o", byte);
        else
            buffer_char(out, (char)byte);
    }
    buffer_string(out, "\"\n");
}

void dwarf_print_files(const Image *image, Buffer *out)
{
    for (FileId file = 1; file <= lines_of(image)->paths.count; file++) {
        buffer_string(out, "\t.file\t");
        buffer_unsigned(out, file);
        buffer_char(out, ' ');
        print_string(lines_path(lines_of(image), file), out);
    }
}

void dwarf_print_row(const LineRow *row, Buffer *out)
{
    char *at = PUT(buffer_room(out, 4 * MAX_NUMBER_TEXT), "\t.loc\t");
    at = PUT(put_unsigned(at, row->location.file), " ");
    at = PUT(put_unsigned(at, row->location.line), " ");
    buffer_end_at(out, PUT(put_unsigned(at, row->location.column), "\n"));
}

void dwarf_print_unit(const Image *image, Buffer *out)
{
    buffer_string(out, ".Ltext_end:\n\n\t.section\t.debug_abbrev,\"\",@progbits\n\t.byte\t");
    for (size_t i = 0; i < sizeof abbreviations; i++) {
        buffer_unsigned(out, abbreviations[i]);
        buffer_char(out, i + 1 < sizeof abbreviations ? ',' : '\n');
    }
    _Static_assert(DWARF_VERSION == 4 && ADDRESS_SIZE == 8, "the unit's header says so");
    buffer_string(out, "\t.section\t.debug_line,\"\",@progbits\n"
                       "\t.section\t.debug_info,\"\",@progbits\n"
                       "\t.long\t.Lunit_end-.Lunit_begin\n"
                       ".Lunit_begin:\n"
                       "\t.short\t4\n\t.long\t.debug_abbrev\n\t.byte\t8,1\n"
                       "\t.long\t.debug_line\n\t.quad\t.text\n\t.long\t.Ltext_end-.text\n\t.asciz\t");
    print_string(lines_path(lines_of(image), 1), out);
    buffer_string(out, ".Lunit_end:\n");
}

/* Bytes. */

static void add_number(Buffer *out, uint64_t number, unsigned size)
{
    buffer_bytes(out, &number, size);
}

/* An opcode and its operand in LEB128. A positive operand reads the same whether it is taken as signed or not. */
static void add_operation(Buffer *out, char opcode, int64_t operand)
{
    buffer_char(out, opcode);
    for (; operand < -64 || operand >= 64; operand >>= 7)
        buffer_char(out, (char)(operand | 0x80));
    buffer_char(out, (char)(operand & 0x7f));
}

void dwarf_encode_row(Image *image, const LineRow *row, uint64_t address)
{
    LineProgram *program = &image->line_program;
    if (row->location.file != program->last.file)
        add_operation(&program->bytes, DW_LNS_SET_FILE, row->location.file);
    if (row->location.column != program->last.column)
        add_operation(&program->bytes, DW_LNS_SET_COLUMN, row->location.column);
    int64_t lines = (int64_t)row->location.line - program->last.line;
    int64_t words = (int64_t)(address - program->address) / WORD_SIZE;
    if (lines < LINE_BASE || lines >= LINE_BASE + LINE_RANGE) {
        add_operation(&program->bytes, DW_LNS_ADVANCE_LINE, lines);
        lines = 0;
    }
    if (words > MOST_WORDS) {
        add_operation(&program->bytes, DW_LNS_ADVANCE_PC, words);
        words = 0;
    }
    buffer_char(&program->bytes, (char)(OPCODE_BASE + lines - LINE_BASE + words * LINE_RANGE));
    program->last = row->location;
    program->address = address;
}

static void add_address(Image *image, Section *section, uint32_t symbol, unsigned size)
{
    Fixup fixup = {section->bytes.length, size == ADDRESS_SIZE ? FIXUP_ABS64 : FIXUP_ABS32, symbol, 0};
    vec_push(image->arena, &section->fixups, fixup);
    add_number(&section->bytes, 0, size);
}

static void add_path(Buffer *out, Text path)
{
    buffer_bytes(out, path.bytes, path.length + 1);
}

/* Fills in the field at `offset`, which counts the bytes after it. */
static void close_length(Buffer *out, size_t offset)
{
    uint32_t length = (uint32_t)(out->length - offset - sizeof length);
    memcpy(out->bytes + offset, &length, sizeof length);
}

static void fill_line_section(Image *image, Section *section, uint32_t text)
{
    static const uint8_t parameters[] = {WORD_SIZE, 1, true, (uint8_t)LINE_BASE, LINE_RANGE, OPCODE_BASE};
    static const uint8_t operand_counts[OPCODE_BASE - 1] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
    Buffer *out = &section->bytes;
    add_number(out, 0, 4);
    add_number(out, DWARF_VERSION, 2);
    size_t header = out->length;
    add_number(out, 0, 4);
    buffer_bytes(out, parameters, sizeof parameters);
    buffer_bytes(out, operand_counts, sizeof operand_counts);
    buffer_char(out, '\0'); /* The paths are whole, so there are no directories. */
    vec_foreach (const Text, path, &lines_of(image)->paths) {
        add_path(out, *path);
        buffer_fill(out, 0, 3); /* Its directory, time and size. */
    }
    buffer_char(out, '\0');
    close_length(out, header);

    const LineProgram *program = &image->line_program;
    buffer_bytes(out, (uint8_t[]){0, 1 + ADDRESS_SIZE, DW_LNE_SET_ADDRESS}, 3);
    add_address(image, section, text, ADDRESS_SIZE);
    buffer_bytes(out, program->bytes.bytes, program->bytes.length);
    uint64_t rest = image->sections.items[SECTION_CODE].size - program->address;
    add_operation(out, DW_LNS_ADVANCE_PC, (int64_t)rest / WORD_SIZE);
    buffer_bytes(out, (uint8_t[]){0, 1, DW_LNE_END_SEQUENCE}, 3);
    close_length(out, 0);
}

static uint32_t add_section_symbol(Image *image, uint32_t section)
{
    vec_push(image->arena, &image->symbols,
             (Symbol){.linkage = LINKAGE_INTERNAL, .is_section = true, .section = section});
    return image->symbols.count - 1;
}

void dwarf_add_sections(Image *image)
{
    uint32_t text = add_section_symbol(image, SECTION_CODE);
    uint32_t abbrev = add_section_symbol(image, image_add_section(image, TEXT(".debug_abbrev"), SECTION_DEBUG));
    buffer_bytes(&vec_last(&image->sections).bytes, abbreviations, sizeof abbreviations);
    uint32_t line = add_section_symbol(image, image_add_section(image, TEXT(".debug_line"), SECTION_DEBUG));
    fill_line_section(image, &vec_last(&image->sections), text);

    add_section_symbol(image, image_add_section(image, TEXT(".debug_info"), SECTION_DEBUG));
    Section *info = &vec_last(&image->sections);
    add_number(&info->bytes, 0, 4);
    add_number(&info->bytes, DWARF_VERSION, 2);
    add_address(image, info, abbrev, 4);
    buffer_bytes(&info->bytes, (uint8_t[]){ADDRESS_SIZE, abbreviations[0]}, 2);
    add_address(image, info, line, 4);
    add_address(image, info, text, ADDRESS_SIZE);
    add_number(&info->bytes, image->sections.items[SECTION_CODE].size, 4);
    add_path(&info->bytes, lines_path(lines_of(image), 1));
    close_length(&info->bytes, 0);

    vec_foreach (Section, section, &image->sections)
        if (section->kind == SECTION_DEBUG)
            section->size = section->bytes.length;
}
