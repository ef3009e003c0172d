/* The ELF container that relocatable and linked objects share. */
#pragma once

#include "emit/write/image.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "structures are copied into the file as they are");

enum {
    ET_REL = 1,
    ET_DYN = 3,

    SHT_PROGBITS = 1,
    SHT_SYMTAB = 2,
    SHT_STRTAB = 3,
    SHT_RELA = 4,
    SHT_HASH = 5,
    SHT_DYNAMIC = 6,
    SHT_NOTE = 7,
    SHT_NOBITS = 8,
    SHT_DYNSYM = 11,

    SHF_WRITE = 1,
    SHF_ALLOC = 2,
    SHF_EXECINSTR = 4,
    SHF_INFO_LINK = 0x40,

    ELF_HEADER_SIZE = 64,
    ELF_PAGE_SIZE = 0x1000,
};

typedef struct ElfSectionHeader {
    uint32_t name;
    uint32_t type;
    uint64_t flags;
    uint64_t address;
    uint64_t offset;
    uint64_t size;
    uint32_t link;
    uint32_t info;
    uint64_t alignment;
    uint64_t entry_size;
} ElfSectionHeader;

typedef struct ElfSegment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t physical_address;
    uint64_t file_size;
    uint64_t memory_size;
    uint64_t alignment;
} ElfSegment;

typedef struct ElfSymbol {
    uint32_t name;
    uint8_t info;
    uint8_t visibility;
    uint16_t section;
    uint64_t value;
    uint64_t size;
} ElfSymbol;

typedef struct ElfRela {
    uint64_t offset;
    uint32_t type;
    uint32_t symbol;
    int64_t addend;
} ElfRela;

typedef struct ElfSection {
    ElfSectionHeader header;
    void *bytes;
} ElfSection;

typedef struct Elf {
    Image *image;
    uint16_t type;
    VEC(ElfSection) sections;
    VEC(ElfSegment) segments;
    Buffer section_names;
    uint32_t *section_indices; /* For each of the image's sections; 0 if it is left out. */
} Elf;

/* A table of symbols and its strings. */
typedef struct SymbolTable {
    VEC(ElfSymbol) entries;
    Buffer names;
    uint32_t *indices; /* For each of the image's symbols; 0 if it is left out. */
    uint32_t first_global;
} SymbolTable;

Elf elf_new(Image *image, uint16_t type);

static inline ElfSectionHeader *elf_header_of(const Elf *elf, uint32_t section)
{
    return &elf->sections.items[section].header;
}

/* Each returns the new section's index. `bytes` may be filled in until the file is written. */
uint32_t elf_add_section(Elf *elf, const char *prefix, Text name, ElfSectionHeader header, void *bytes);
uint32_t elf_add_note(Elf *elf);
/* The strings go in the section after it. */
uint32_t elf_add_symbol_table(Elf *elf, const SymbolTable *table, bool is_dynamic);

/* Adds the image's sections of one kind, unless nothing is in them. */
void elf_add_contents(Elf *elf, SectionKind kind);

/* All the symbols, or those that a loader sees. */
SymbolTable elf_collect_symbols(const Elf *elf, bool is_dynamic);
/* Gives the symbols their sections and addresses, once those are known. */
void elf_place_symbols(const Elf *elf, SymbolTable *table);

/* Adds the section names, and gives every section its offset. In a linked file, it also gives allocated sections their
 * addresses, with a new page wherever the permissions change. */
void elf_lay_out(Elf *elf, unsigned segment_count);
void elf_write(const Elf *elf, Buffer *out);
