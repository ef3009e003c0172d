/* A relocatable object: every fixup is left to the linker. */
#include "emit/write/elf.h"
#include "emit/write/object.h"

static void add_relocations(Elf *elf, uint32_t index, const SymbolTable *symbols, uint32_t symbols_section)
{
    const Section *section = &elf->image->sections.items[index];
    ElfRela *relocations = arena_array(elf->image->arena, ElfRela, section->fixups.count);
    for (uint32_t i = 0; i < section->fixups.count; i++) {
        Fixup fixup = section->fixups.items[i];
        relocations[i] = (ElfRela){fixup.offset, fixup.kind, symbols->indices[fixup.symbol], fixup.addend};
    }
    elf_add_section(elf, ".rela", section->name,
                    (ElfSectionHeader){.type = SHT_RELA,
                                       .flags = SHF_INFO_LINK,
                                       .size = section->fixups.count * sizeof(ElfRela),
                                       .link = symbols_section,
                                       .info = elf->section_indices[index],
                                       .alignment = 8,
                                       .entry_size = sizeof(ElfRela)},
                    relocations);
}

void object_write_relocatable(Image *image, Buffer *out)
{
    Elf elf = elf_new(image, ET_REL);
    for (SectionKind kind = 0; kind < SECTION_KIND_COUNT; kind++)
        elf_add_contents(&elf, kind);
    elf_add_note(&elf);
    SymbolTable symbols = elf_collect_symbols(&elf, false);
    elf_place_symbols(&elf, &symbols);
    uint32_t symbols_section = elf_add_symbol_table(&elf, &symbols, false);
    for (uint32_t i = 0; i < image->sections.count; i++)
        if (image->sections.items[i].fixups.count)
            add_relocations(&elf, i, &symbols, symbols_section);
    elf_lay_out(&elf, 0);
    elf_write(&elf, out);
}
