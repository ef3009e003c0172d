/* The symbols and sections of the output. Text and binary writers follow this one plan, so their results agree. */
#pragma once

#include "abi/program.h"

typedef enum SectionKind {
    SECTION_CODE,
    SECTION_READ_ONLY,
    SECTION_WRITABLE,
    SECTION_ZEROED,
    SECTION_DEBUG, /* The first sections are one of each other kind. Those that the IR names follow. */
    SECTION_KIND_COUNT
} SectionKind;

#define NO_SECTION UINT32_MAX

/* The values of ELF's R_AMDGPU_*. */
typedef enum FixupKind {
    FIXUP_ABS32_LO = 1,
    FIXUP_ABS32_HI = 2,
    FIXUP_ABS64 = 3,
    FIXUP_REL64 = 5,
    FIXUP_ABS32 = 6,
    FIXUP_GOTPCREL32_LO = 8,
    FIXUP_GOTPCREL32_HI = 9,
    FIXUP_REL32_LO = 10,
    FIXUP_REL32_HI = 11,
    FIXUP_RELATIVE64 = 13,
} FixupKind;

typedef struct Fixup {
    uint64_t offset;
    FixupKind kind;
    uint32_t symbol;
    int64_t addend;
} Fixup;

/* Only the binary writer fills in what follows `kind`. */
typedef struct Section {
    Text name;
    SectionKind kind;
    uint32_t alignment;
    uint64_t size;
    Buffer bytes; /* Empty if it is zeroed. */
    VEC(Fixup) fixups;
} Section;

typedef struct Symbol {
    Text name;
    Place place;
    IrLinkage linkage;
    IrVisibility visibility;
    bool is_function;
    bool is_section; /* It has no name, and stands for its section's start. */
    bool is_used;
    uint32_t section; /* NO_SECTION unless it is defined here. */
    uint64_t offset;
    uint64_t size;
} Symbol;

typedef struct Kernel {
    GlobalId global;
    uint32_t descriptor; /* Its symbol. */
} Kernel;

/* The rows that the binary writer has encoded so far. */
typedef struct LineProgram {
    Buffer bytes;
    DebugLocation last;
    uint64_t address;
} LineProgram;

typedef struct Image {
    const Program *program;
    const Target *target;
    Arena *arena;
    VEC(Symbol) symbols; /* One for each GlobalId, then the descriptors and sections. */
    VEC(Section) sections;
    VEC(Kernel) kernels; /* Those with a descriptor. */
    IdVec variables;     /* Those that take space. */
    IdVec aliases;
    IdVec used;      /* In order of first use. A function's definition counts as one. */
    Text *spellings; /* For the text writer: each global's name, quoted if need be. */
    Mnemonics *mnemonics;
    uint32_t function_count;
    bool has_lines;
    LineProgram line_program;
} Image;

/* Ends the job if a name can't be written safely. */
Image image_plan(const Program *program, Arena *arena);

/* Returns its index. */
uint32_t image_add_section(Image *image, Text name, SectionKind kind);

/* Notes a reference from `user`, and ends the job if the global has no address that a linker could give. */
void image_use_symbol(Image *image, GlobalId global, GlobalId user);
/* The same for an address in an initialiser. */
void image_use_address(Image *image, const IrDatum *address, GlobalId user);

static inline bool symbol_is_local(const Symbol *symbol)
{
    return symbol->linkage >= LINKAGE_INTERNAL;
}

/* Once every function is written. */
uint64_t image_alias_size(const Image *image, GlobalId alias);

uint32_t image_alignment(const Image *image, GlobalId global);

/* Reads one character at `*at`. Returns 0 for bytes that aren't well-formed UTF-8. */
uint32_t next_utf8(Text text, uint32_t *at);

/* Whether it is well formed, and has no zero byte. */
bool is_utf8(Text text);

/* Whether it is UTF-8 without control characters, quotes or backslashes. */
bool is_writable_name(Text name);

/* Whether it is a letter or an underscore, then those, digits, and any bytes of `extras`. */
bool is_identifier(Text name, const char *extras);
