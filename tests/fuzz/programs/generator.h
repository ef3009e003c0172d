/* What the parts of the generator share. Each program draws its own mix of types and features, since a fault that
 * needs three things together hides when everything is always on. */
#pragma once

#include "numbers.h"

typedef enum Feature {
    FEATURE_VECTORS = 1 << 0,
    FEATURE_STRUCTS = 1 << 1,
    FEATURE_BRANCHES = 1 << 2,
    FEATURE_LOOPS = 1 << 3,
    FEATURE_CALLS = 1 << 4,
    FEATURE_MEMORY = 1 << 5,
    FEATURE_PRIVATE = 1 << 6,
    FEATURE_LDS = 1 << 7,
    FEATURE_FLAT = 1 << 8,
    FEATURE_ATOMICS = 1 << 9,
    FEATURE_MEMORY_RUNS = 1 << 10,
    FEATURE_WAVE = 1 << 11, /* Barriers too. */
    FEATURE_DIVISION = 1 << 12,
    FEATURE_RARE_OPS = 1 << 13,
    FEATURE_PRESSURE = 1 << 14,
    FEATURE_LARGE_FRAMES = 1 << 15,
    FEATURE_IDIOMS = 1 << 16,
    FEATURE_EXPRESSIONS = 1 << 17,
    FEATURE_COUNTED_LOOPS = 1 << 18,
    FEATURE_VARIABLES = 1 << 19,
    FEATURE_SHARED_MEMORY = 1 << 20,
    FEATURE_BALLOTS = 1 << 21,
    FEATURE_ASSEMBLY = 1 << 22,
    FEATURE_BUFFERS = 1 << 23,
    FEATURE_INTRINSICS = 1 << 24,
    FEATURE_COUNT = 25
} Feature;

/* A callee's first parameters. */
enum {
    CALLEE_INPUT,
    CALLEE_OUTPUT,
    CALLEE_DEPTH,
    CALLEE_FIXED_COUNT
};

typedef struct Generator {
    Cursor cursor;
    Program *program;
    uint64_t state;
    unsigned features;
    const Shape *elements[6];
    unsigned element_count;
    unsigned lengths[2]; /* Of vectors. */
    unsigned uniform_percent;
    unsigned constant_percent; /* Of operands, and half that of loads: a high one exercises folding. */
    unsigned cell_bytes;       /* Those in use. */
    bool wants_long_branch;

    /* For the current function. */
    bool is_kernel;
    Node *input;
    Node *output; /* The lane's part. */
    Node *cells;
    Node *shared; /* The group's part of the memory after the cells. */
    Node *lane;
    Node *variables[4]; /* Allocas of one shape, or of a few elements of it, whose addresses go nowhere. */
    unsigned variable_count;
    Node *visible;      /* The newest value that dominates the cursor. */
    Uniformity wanted;  /* What picked values must be. */
    Uniformity context; /* Of the branches that led here. */
    unsigned repeats;   /* How often this code may run in one call. */
} Generator;

static inline uint64_t random_bits(Generator *generator)
{
    /* SplitMix64 */
    uint64_t bits = generator->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* C leaves the order of a call's arguments open, so no call has two arguments that draw numbers: a seed must mean the
 * same program with every compiler. */
static inline unsigned below(Generator *generator, size_t limit)
{
    return limit ? (unsigned)(random_bits(generator) % limit) : 0;
}

static inline bool chance(Generator *generator, unsigned percent)
{
    return below(generator, 100) < percent;
}

#define one_of(generator, array) ((array)[below(generator, COUNT_OF(array))])

static inline bool has(const Generator *generator, Feature feature)
{
    return generator->features & feature;
}

#define emit(generator, op, shape, ...) append(&(generator)->cursor, op, shape, __VA_ARGS__)

static inline const Shape *integer(const Generator *generator, unsigned bits)
{
    return integer_shape(generator->program, bits);
}

static inline Node *dword(const Generator *generator, int64_t value)
{
    return new_constant(&generator->cursor, integer(generator, 32), (Bits)value);
}

static inline Node *with_constant(const Generator *generator, IrOp op, Node *a, Bits constant)
{
    return append_with_constant(&generator->cursor, op, a, constant);
}

static inline Node *pin(Node *node)
{
    node->is_pinned = true;
    return node;
}

/* generate_values.c */
void choose_types(Generator *generator);
void fill_input(Generator *generator);
const Shape *random_shape(Generator *generator);
typedef const Shape *ShapeSource(Generator *generator);
const Shape *random_aggregate(Generator *generator, ShapeSource *leaf, bool may_nest);
/* A random shape, or sometimes an aggregate of them. */
const Shape *random_any_shape(Generator *generator);
Node *random_constant(Generator *generator, const Shape *shape);
/* Lets later code use a node. */
Node *publish(Generator *generator, Node *node);
/* A value that is visible already, or NULL. A NULL shape stands for any pointer. */
Node *find_value(Generator *generator, const Shape *shape);
/* That or a new one. */
Node *pick(Generator *generator, const Shape *shape);
unsigned random_predicate(Generator *generator, const Shape *shape);
Node *pick_condition(Generator *generator);
/* A pinned i32 with no bits outside `mask`. */
Node *pick_masked(Generator *generator, unsigned mask);
Node *convert(Generator *generator, Node *value, const Shape *shape);

/* generate_operations.c */
unsigned possible_flags(IrOp op);
Node *add_flags(Generator *generator, Node *node);
void generate_operation(Generator *generator);

/* generate_expressions.c */
void generate_expression(Generator *generator, const Shape *shape);

/* generate_memory.c */
bool fits_memory(const Shape *shape);
Node *step(Generator *generator, Node *pointer, Node *index, unsigned stride);
/* A multiple of `alignment`, from `first` to `last` bytes past `base`. */
Node *address_in(Generator *generator, Node *base, unsigned first, unsigned last, unsigned alignment);
Node *lds_region(Generator *generator, Node *lane);
const Shape *atomic_shape(Generator *generator, bool may_be_float);
void fence(Generator *generator, IrOrdering ordering, IrScope scope);
Node *load(Generator *generator, const Shape *shape, Node *address, unsigned alignment);
Node *load_input(Generator *generator, const Shape *shape);
/* Stores a value where the comparison will see it. */
void observe(Generator *generator, Node *value);
void create_regions(Generator *generator);
Node *pick_pointer(Generator *generator, const Shape *shape);
void generate_access(Generator *generator);
void generate_variable_access(Generator *generator);
void generate_shared_access(Generator *generator);

/* generate_wave.c */
void generate_collective(Generator *generator);
void generate_ballot_facts(Generator *generator);
void generate_assembly(Generator *generator);
void generate_intrinsic(Generator *generator);

/* generate_control.c */
Block *new_block(Generator *generator);
void generate_statements(Generator *generator, unsigned count, unsigned depth);
/* Observes most of the unused values that are newer than `oldest`. */
void observe_unused(Generator *generator, const Node *oldest);
void generate_return(Generator *generator);
