/* DWARF 4 line tables, and the one compilation unit by which tools find them. */
#pragma once

#include "emit/code.h"
#include "emit/write/image.h"

/* The code from that instruction up to the next row's comes from `location`. */
typedef struct LineRow {
    uint32_t block, index;
    DebugLocation location;
} LineRow;

/* In the order of the code, up to a row with NO_BLOCK. That is the only one if the image has no line table. */
const LineRow *dwarf_rows(const Image *image, const Code *code);

/* For the text writer. */
void dwarf_print_files(const Image *image, Buffer *out);
void dwarf_print_row(const LineRow *row, Buffer *out);
/* At the end of the code's section. */
void dwarf_print_unit(const Image *image, Buffer *out);

/* For the binary writer. */
void dwarf_encode_row(Image *image, const LineRow *row, uint64_t address);
/* Once the code's section is complete. */
void dwarf_add_sections(Image *image);
