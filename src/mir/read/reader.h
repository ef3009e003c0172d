/* What the parts of the reader share. */
#pragma once

#include "mir/build.h"
#include "mir/fields.h"
#include "mir/read/read.h"

enum {
    NO_BANK = BANK_COUNT /* Of a number that no temporary has had yet. */
};

/* What a block's label leaves to the reader. */
typedef enum Label {
    LABEL_FULL,       /* Nothing: it lists the edges of each graph, and the block has all its markers. */
    LABEL_SUCCESSORS, /* The predecessors, the loops and the markers. */
    LABEL_BARE,       /* Those, and the successor. */
} Label;

typedef struct ReadBlock {
    MirBlock block;
    BlockId id;
    Label label;
    Place place;
    IdVec phi_sizes[GRAPH_COUNT]; /* The operands that each phi has. */
} ReadBlock;

typedef struct Reader {
    const char *begin;
    const char *at;
    Arena *arena;
    IrModule *module;
    MirStage stage;
    IdTable opcodes;
    size_t spare_temps; /* Keeps the tables of temporaries in step with the text's size. */

    MirFunction *function;
    VEC(ReadBlock) blocks; /* In the text's order. */
    VEC(MirOperand) operands;
} Reader;

/* scan.c. Each of these first skips blanks, but stays on its line. */

Place reader_place(Reader *reader);
#define reader_fail(reader, place, ...) job_fail((reader)->arena->job, place, __VA_ARGS__)
_Noreturn void reader_expected(Reader *reader, const char *what);

void read_start_of_text(Reader *reader, Text text);
bool is_at_end_of_line(Reader *reader);
/* The line must be over. Returns whether there is another that holds more than a comment. */
bool next_line(Reader *reader);

/* A token that ends in a name's character must end there in the text too. */
bool accept_token(Reader *reader, const char *token);
void expect_token(Reader *reader, const char *token);
bool accept_word(Reader *reader, const char *words, uint32_t *index);
/* Empty if no name's character comes next. */
Text read_word(Reader *reader);
Text read_string(Reader *reader);
/* After an '@'. */
GlobalId read_global(Reader *reader);

bool is_at_number(Reader *reader);
uint64_t read_number(Reader *reader);
/* Decimal digits, straight away. */
uint32_t read_index(Reader *reader);
bool accept_register(Reader *reader, Reg *first, unsigned *dwords);

/* `value` has the field's old value. */
bool accept_field(Reader *reader, FieldKind kind, const char *words, unsigned bits, uint32_t *value);

/* For the rows of fields.h. READ_FIELD returns true from a function that has a `value`, if the field comes next. */
#define FIELD_MASK(bits) ((uint32_t)((UINT64_C(1) << (bits)) - 1))
#define RESET_FIELD(kind, when, words, place, bits, usual)                                                             \
    if (when)                                                                                                          \
        (place) = (usual)&FIELD_MASK(bits);
#define READ_FIELD(kind, when, words, place, bits, usual)                                                              \
    if ((when) && (value = (place), accept_field(reader, kind, words, bits, &value))) {                                \
        (place) = value & FIELD_MASK(bits);                                                                            \
        return true;                                                                                                   \
    }

/* instructions.c: an instruction or a phi. */
void read_instruction(Reader *reader, ReadBlock *block);

/* defaults.c: gives the function its blocks, with all that the text left out. */
void complete_function(Reader *reader, MirListing *listing);
