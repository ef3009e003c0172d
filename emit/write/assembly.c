/* Assembly text. Assembled, it gives the sections that object.c writes: the line table row for row, and the rest byte
 * for byte. */
#include "emit/write/assembly.h"

#include "emit/write/descriptor.h"
#include "emit/write/dwarf.h"
#include "emit/write/metadata.h"

enum {
    BYTES_PER_LINE = 32,
    TEXT_PER_INSTR = 36, /* Seldom more, on average. */
};

static void write_quoted(Text name, Buffer *out)
{
    buffer_char(out, '"');
    buffer_text(out, name);
    buffer_char(out, '"');
}

static Text spelling_of(Arena *arena, Text name)
{
    if (name.bytes[0] == '.' || is_identifier(name, ".$"))
        return name;
    char *bytes = arena_fill(arena, (size_t)name.length + 2, '"');
    memcpy(bytes + 1, name.bytes, name.length);
    return (Text){bytes, name.length + 2};
}

static void write_around_name(Buffer *out, Text before, Text name, Text after)
{
    char *at = buffer_room(out, (size_t)before.length + name.length + after.length);
    buffer_end_at(out, put_text(put_text(put_text(at, before), name), after));
}

static void write_around_number(Buffer *out, Text before, uint64_t number, Text after)
{
    char *at = buffer_room(out, (size_t)before.length + MAX_NUMBER_TEXT + after.length);
    buffer_end_at(out, put_text(put_unsigned(put_text(at, before), number), after));
}

#define line_with_name(out, before, name, after) write_around_name(out, text_from(before), name, text_from(after))
#define line_with_number(out, before, number, after) write_around_number(out, TEXT(before), number, TEXT(after))

void assembly_begin(Image *image, Buffer *out)
{
    uint32_t count = image->program->module->globals.count;
    image->mnemonics = arena_zeroed(image->arena, Mnemonics, 1);
    image->spellings = arena_array(image->arena, Text, count);
    for (GlobalId id = 0; id < count; id++)
        image->spellings[id] = spelling_of(image->arena, image->symbols.items[id].name);
    buffer_string(out, "\t.text\n\t.amdgcn_target \"");
    target_print_id(image->target, out);
    buffer_string(out, "\"\n");
    if (image->target->os == OS_AMDHSA)
        line_with_number(out, "\t.amdhsa_code_object_version ", image->program->code_object_version, "\n");
    if (image->has_lines)
        dwarf_print_files(image, out);
}

static void declare_symbol(const Image *image, GlobalId id, Buffer *out)
{
    const Symbol *symbol = &image->symbols.items[id];
    if (symbol_is_local(symbol))
        return;
    if (symbol->visibility != VISIBILITY_DEFAULT)
        line_with_name(out, symbol->visibility == VISIBILITY_HIDDEN ? "\t.hidden\t" : "\t.protected\t",
                       image->spellings[id], "\n");
    line_with_name(out, symbol->linkage == LINKAGE_WEAK ? "\t.weak\t" : "\t.globl\t", image->spellings[id], "\n");
}

static void define_symbol(const Image *image, GlobalId id, Buffer *out)
{
    buffer_char(out, '\n');
    declare_symbol(image, id, out);
    line_with_number(out, "\t.p2align\t", trailing_zeros(image_alignment(image, id)), "\n");
    line_with_name(out, "\t.type\t", image->spellings[id],
                   image->symbols.items[id].is_function ? ",@function\n" : ",@object\n");
    line_with_name(out, "", image->spellings[id], ":\n");
}

static void write_label(uint32_t function, uint32_t block, Buffer *out)
{
    char *at = put_unsigned(PUT(buffer_room(out, 3 * MAX_NUMBER_TEXT), ".LBB"), function);
    buffer_end_at(out, PUT(put_unsigned(PUT(at, "_"), block), ":\n"));
}

/* Returns the bytes of its code. */
static uint32_t write_block(const Image *image, const Code *code, uint32_t index, const InstrNames *names,
                            const LineRow **row, Buffer *out)
{
    const CodeBlock *block = &code->blocks.items[index];
    code_prefetch(code, block);
    if (block->is_branch_target)
        write_label(names->function, index, out);
    if (block->padding)
        line_with_number(out, "\t.p2align\t", trailing_zeros(KERNEL_CODE_ALIGNMENT), "\n");
    uint32_t size = block->padding;
    for (uint32_t first = 0, end; first < block->instrs.count; first = end) {
        while ((*row)->block == index && (*row)->index == first)
            dwarf_print_row((*row)++, out);
        end = (*row)->block == index ? (*row)->index : block->instrs.count;
        size +=
            instrs_print_lines(code->target, block->instrs.items + first, end - first, names, image->mnemonics, out);
    }
    return size;
}

void assembly_function(Image *image, const Code *code, Buffer *out)
{
    GlobalId id = code->source->global;
    InstrNames names = {image->spellings, image->function_count++};
    const LineRow *row = dwarf_rows(image, code);
    vec_foreach (const GlobalId, symbol, &code->symbols)
        image_use_symbol(image, *symbol, id);
    buffer_room(out, code_instr_count(code) * TEXT_PER_INSTR);
    define_symbol(image, id, out);
    for (uint32_t index = 0; index < code->blocks.count; index++)
        image->symbols.items[id].size += write_block(image, code, index, &names, &row, out);
    line_with_number(out, ".Lfunc_end", names.function, ":\n");
    line_with_name(out, "\t.size\t", image->spellings[id], ", ");
    line_with_number(out, ".Lfunc_end", names.function, "-");
    line_with_name(out, "", image->spellings[id], "\n");
}

static void switch_section(const Section *section, Buffer *out)
{
    buffer_string(out, "\n\t.section\t");
    if (section->name.bytes[0] == '.' && is_identifier((Text){section->name.bytes + 1, section->name.length - 1}, "."))
        buffer_text(out, section->name);
    else
        write_quoted(section->name, out);
    buffer_string(out, section->kind == SECTION_READ_ONLY ? ",\"a\"," : ",\"aw\",");
    buffer_string(out, section->kind == SECTION_ZEROED ? "@nobits\n" : "@progbits\n");
}

/* The comments that llc writes, which tools read. */
static void write_kernel_summary(const Image *image, GlobalId id, const Launch *launch, Buffer *out)
{
    const Target *target = image->target;
    uint32_t group_size = launch->function->attributes.max_group_size;
    unsigned waves = target_waves_for_lds(target, launch->summary->lds_size, group_size ? group_size : MAX_GROUP_SIZE);
    waves = MIN(waves, target_waves_for_vgprs(target, launch->vgprs));
    waves = MIN(waves, target_waves_for_sgprs(target, launch->sgprs));
    line_with_number(out, "; codeLenInByte = ", image->symbols.items[id].size, "\n");
    line_with_number(out, "; NumSgprs: ", launch->sgprs, "\n");
    line_with_number(out, "; NumVgprs: ", launch->vgprs, "\n");
    line_with_number(out, "; ScratchSize: ", launch->summary->total.scratch_size, "\n");
    line_with_number(out, "; Occupancy: ", waves, "\n");
}

static void write_descriptor(const Image *image, GlobalId id, Buffer *out)
{
    Launch launch = launch_plan(image->program, id);
    line_with_name(out, "\t.p2align\t6\n\t.amdhsa_kernel ", image->spellings[id], "\n");
    launch_descriptor(image->target, &launch, out);
    buffer_string(out, "\t.end_amdhsa_kernel\n");
    write_kernel_summary(image, id, &launch, out);
}

static void write_bytes(const uint8_t *bytes, uint32_t size, Buffer *out)
{
    for (uint32_t at = 0; at < size;) {
        unsigned unit = size - at >= 4 ? 4 : 1;
        uint32_t end = at + MIN(size - at, BYTES_PER_LINE) / unit * unit;
        buffer_string(out, unit == 4 ? "\t.long\t" : "\t.byte\t");
        for (; at < end; at += unit) {
            uint32_t value = 0;
            for (unsigned i = 0; i < unit; i++)
                value |= (uint32_t)bytes[at + i] << 8 * i;
            buffer_hex(out, value);
            buffer_char(out, at + unit < end ? ',' : '\n');
        }
    }
}

static void write_zeros(uint32_t size, Buffer *out)
{
    if (size)
        line_with_number(out, "\t.zero\t", size, "\n");
}

static void write_address(const Image *image, const char *before, const IrDatum *address, Buffer *out)
{
    line_with_name(out, before, image->spellings[address->global], address->addend > 0 ? "+" : "");
    if (address->addend)
        buffer_signed(out, address->addend);
    buffer_char(out, '\n');
}

static void write_size(const Image *image, GlobalId id, uint64_t size, Buffer *out)
{
    line_with_name(out, "\t.size\t", image->spellings[id], "");
    line_with_number(out, ", ", size, "\n");
}

static void write_alias(const Image *image, GlobalId id, Buffer *out)
{
    declare_symbol(image, id, out);
    line_with_name(out, "\t.set\t", image->spellings[id], "");
    write_address(image, ", ", ir_global(image->program->module, id)->data.items, out);
    write_size(image, id, image_alias_size(image, id), out);
}

static void write_variable(Image *image, GlobalId id, Buffer *out)
{
    const IrGlobal *global = ir_global(image->program->module, id);
    define_symbol(image, id, out);
    uint32_t written = 0;
    vec_foreach (const IrDatum, datum, &global->data) {
        write_zeros(datum->offset - written, out);
        written = datum->offset + datum->size;
        if (datum->bytes) {
            write_bytes(datum->bytes, datum->size, out);
            continue;
        }
        image_use_address(image, datum, id);
        write_address(image, datum->size == 8 ? "\t.quad\t" : "\t.long\t", datum, out);
    }
    write_zeros(global->size - written, out);
    write_size(image, id, global->size, out);
}

void assembly_finish(Image *image, Buffer *out)
{
    CodePadding padding = image->target->code_padding;
    if (padding.count) {
        line_with_number(out, "\t.p2alignl ", trailing_zeros(padding.alignment), ", ");
        line_with_number(out, "", padding.word, "\n");
        line_with_number(out, "\t.fill ", padding.count, ", 4, ");
        line_with_number(out, "", padding.word, "\n");
    }
    if (image->has_lines)
        dwarf_print_unit(image, out);
    uint32_t section = image->kernels.count ? SECTION_READ_ONLY : SECTION_CODE;
    if (image->kernels.count)
        switch_section(&image->sections.items[section], out);
    vec_foreach (const Kernel, kernel, &image->kernels)
        write_descriptor(image, kernel->global, out);
    vec_foreach (const GlobalId, id, &image->variables) {
        if (image->symbols.items[*id].section != section) {
            section = image->symbols.items[*id].section;
            switch_section(&image->sections.items[section], out);
        }
        write_variable(image, *id, out);
    }
    vec_foreach (const GlobalId, id, &image->aliases)
        write_alias(image, *id, out);
    for (GlobalId id = 0; id < image->program->module->globals.count; id++)
        if (image->symbols.items[id].section == NO_SECTION && image->symbols.items[id].is_used)
            declare_symbol(image, id, out);

    bool is_pal = image->target->os == OS_AMDPAL;
    buffer_string(out, is_pal ? "\n\t.amdgpu_pal_metadata\n" : "\n\t.amdgpu_metadata\n");
    document_write_yaml(image_metadata(image), out);
    buffer_string(out, is_pal ? "\t.end_amdgpu_pal_metadata\n" : "\t.end_amdgpu_metadata\n");
}
