/* Fills the sections with bytes, and notes each place that needs a symbol's address. */
#include "emit/write/object.h"

#include <stddef.h>

#include "emit/write/descriptor.h"
#include "emit/write/dwarf.h"

enum {
    BYTES_PER_INSTR = 8 /* Seldom more, on average. */
};

static void append_words(Section *section, uint32_t word, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        buffer_bytes(&section->bytes, &word, sizeof word);
    section->size = section->bytes.length;
}

static void append_zeros(Section *section, uint64_t count)
{
    if (section->kind != SECTION_ZEROED)
        buffer_fill(&section->bytes, 0, count);
    section->size += count;
}

static void align_section(Section *section, uint32_t alignment, uint32_t code_word)
{
    uint64_t gap = round_up64(section->size, alignment) - section->size;
    section->alignment = MAX(section->alignment, alignment);
    if (section->kind == SECTION_CODE)
        append_words(section, code_word, gap / 4);
    else
        append_zeros(section, gap);
}

static Section *place_symbol(Image *image, uint32_t id, uint32_t alignment, uint64_t size)
{
    Symbol *symbol = &image->symbols.items[id];
    Section *section = &image->sections.items[symbol->section];
    align_section(section, alignment, NOP_WORD);
    symbol->offset = section->size;
    symbol->size = size;
    return section;
}

static void add_code_fixup(Image *image, const Code *code, const Instr *instr, Operand symbol)
{
    static const uint8_t kinds[] = {
        [RELOC_REL32_LO] = FIXUP_REL32_LO,           [RELOC_REL32_HI] = FIXUP_REL32_HI,
        [RELOC_GOTPCREL32_LO] = FIXUP_GOTPCREL32_LO, [RELOC_GOTPCREL32_HI] = FIXUP_GOTPCREL32_HI,
        [RELOC_ABS32_LO] = FIXUP_ABS32_LO,           [RELOC_ABS32_HI] = FIXUP_ABS32_HI};
    Section *text = &image->sections.items[SECTION_CODE];
    image_use_symbol(image, symbol.value, code->source->global);
    vec_push(image->arena, &text->fixups,
             (Fixup){text->bytes.length - 4, kinds[symbol.relocation], symbol.value, instr->addend});
}

static void add_block(Image *image, const Code *code, uint32_t index, const LineRow **row)
{
    const CodeBlock *block = &code->blocks.items[index];
    Section *text = &image->sections.items[SECTION_CODE];
    for (uint32_t i = 0; i < block->instrs.count; i++) {
        const Instr *instr = &block->instrs.items[i];
        while ((*row)->block == index && (*row)->index == i)
            dwarf_encode_row(image, (*row)++, text->bytes.length);
        uint32_t words[MAX_INSTR_WORDS] = {0};
        unsigned count = instr_encode(code->target, instr, words);
        memcpy(buffer_room(&text->bytes, sizeof words), words, sizeof words);
        text->bytes.length += count * sizeof *words;
        for (unsigned k = 0; k < MAX_SOURCES && instr_has_symbol(instr); k++)
            if (instr->sources[k].kind == OPERAND_SYMBOL)
                add_code_fixup(image, code, instr, instr->sources[k]);
    }
    append_words(text, NOP_WORD, block->padding / 4);
}

/* A branch ends its block, and counts words from there. */
static void aim_branches(const Code *code, const uint64_t *starts, char *bytes)
{
    for (uint32_t index = 0; index < code->blocks.count; index++) {
        const Instr *branch = block_branch(&code->blocks.items[index]);
        if (!branch)
            continue;
        int64_t words = (int64_t)(starts[branch->sources[0].value] - starts[index + 1]) / 4;
        int16_t field = (int16_t)words;
        if (field != words)
            job_bug(code->arena->job, NO_PLACE, "a branch is out of reach");
        memcpy(bytes + starts[index + 1] - 4, &field, sizeof field);
    }
}

void object_add_function(Image *image, const Code *code)
{
    GlobalId id = code->source->global;
    image_use_symbol(image, id, id);
    Section *text = place_symbol(image, id, image_alignment(image, id), 0);
    buffer_room(&text->bytes, code_instr_count(code) * BYTES_PER_INSTR);
    const LineRow *row = dwarf_rows(image, code);
    uint64_t *starts = arena_array(code->arena, uint64_t, code->blocks.count + 1);
    starts[0] = text->size;
    for (uint32_t index = 0; index < code->blocks.count; index++) {
        add_block(image, code, index, &row);
        starts[index + 1] = text->size;
    }
    aim_branches(code, starts, text->bytes.bytes);
    image->symbols.items[id].size = text->size - starts[0];
}

static void add_descriptor(Image *image, Kernel kernel)
{
    Launch launch = launch_plan(image->program, kernel.global);
    KernelDescriptor descriptor = launch_descriptor(image->target, &launch, NULL);
    Section *section = place_symbol(image, kernel.descriptor, KERNEL_DESCRIPTOR_ALIGNMENT, sizeof descriptor);
    /* The offset counts from the descriptor's start, not from the field. */
    const uint32_t field = offsetof(KernelDescriptor, entry_offset);
    vec_push(image->arena, &section->fixups, (Fixup){section->size + field, FIXUP_REL64, kernel.global, field});
    buffer_bytes(&section->bytes, &descriptor, sizeof descriptor);
    section->size += sizeof descriptor;

    /* That relocation is resolved when linking, so nothing may replace the code afterwards. */
    Symbol *code = &image->symbols.items[kernel.global];
    if (code->visibility == VISIBILITY_DEFAULT)
        code->visibility = VISIBILITY_PROTECTED;
}

static void add_variable(Image *image, GlobalId id)
{
    const IrGlobal *global = ir_global(image->program->module, id);
    Section *section = place_symbol(image, id, image_alignment(image, id), global->size);
    uint64_t start = section->size;
    append_zeros(section, global->size);
    vec_foreach (const IrDatum, datum, &global->data) {
        if (datum->bytes) {
            memcpy(section->bytes.bytes + start + datum->offset, datum->bytes, datum->size);
            continue;
        }
        image_use_address(image, datum, id);
        vec_push(
            image->arena, &section->fixups,
            (Fixup){start + datum->offset, datum->size == 8 ? FIXUP_ABS64 : FIXUP_ABS32, datum->global, datum->addend});
    }
}

void object_add_data(Image *image)
{
    CodePadding padding = image->target->code_padding;
    Section *text = &image->sections.items[SECTION_CODE];
    align_section(text, padding.alignment, padding.word);
    append_words(text, padding.word, padding.count);
    vec_foreach (const Kernel, kernel, &image->kernels)
        add_descriptor(image, *kernel);
    vec_foreach (const GlobalId, id, &image->variables)
        add_variable(image, *id);
    vec_foreach (const GlobalId, id, &image->aliases) {
        const IrDatum *address = ir_global(image->program->module, *id)->data.items;
        image->symbols.items[*id].offset = image->symbols.items[address->global].offset + (uint64_t)address->addend;
        image->symbols.items[*id].size = image_alias_size(image, *id);
    }
    if (image->has_lines)
        dwarf_add_sections(image);
}
