/* The table of layouts, and the row of it that each instruction set uses for each encoding. */
#include "target/layouts.h"

#pragma GCC diagnostic ignored "-Woverride-init"

enum {
    NO_ROW,
#define LAYOUT(isa, encoding, ...) ROW_##isa##_##encoding,
#include "target/layouts.def"
};

#define WORDS(count, bits, mask) .words = (count), .prefix = (bits), .prefix_mask = (mask),
#define AT(field, position, width) .positions[FIELD_##field] = (position), .widths[FIELD_##field] = (width),
#define NO(field) AT(field, 0, 0)
#define SIGNED .has_signed_imm = true,
#define FROM(number) .first_opcode = (number),

const BitLayout bit_layouts[] = {
#define LAYOUT(isa, encoding, ...) [ROW_##isa##_##encoding] = {__VA_ARGS__},
#include "target/layouts.def"
};

const uint8_t layout_rows[ISA_COUNT][ENCODING_COUNT] = {
#define SET(isa, encoding, row) [isa][encoding] = (row),
#define LAYOUT(isa, encoding, ...) FROM_##isa(SET, ENCODING_##encoding, ROW_##isa##_##encoding)
#include "target/layouts.def"
};
