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
    FEATURE_UPDATES = 1 << 25,
    FEATURE_METADATA = 1 << 26,
    FEATURE_ROLES = 1 << 27,
    FEATURE_ESTIMATES = 1 << 28,
    FEATURE_MATRICES = 1 << 29,
    FEATURE_UNDEFINED = 1 << 30,
    FEATURE_COUNT = 31,
    /* With any of these, no lane may return early from the kernel or from a collective function. */
    FEATURES_OF_WHOLE_WAVES = FEATURE_WAVE | FEATURE_SHARED_MEMORY | FEATURE_ROLES | FEATURE_MATRICES,
} Feature;

/* A callee's first parameters. */
enum {
    CALLEE_INPUT,
    CALLEE_OUTPUT,
    CALLEE_DEPTH,
    CALLEE_FIXED_COUNT,
    CALLEE_DATA = CALLEE_FIXED_COUNT /* Only a collective function has it. */
};

enum {
    MAX_REPEATS = 40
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
    bool wants_crowd;
    bool has_handed_over;
    VEC(Function *) callees; /* Those with the usual first parameters. */
    Function *barrier_function;
    Function *countdown;

    /* For the current function. */
    bool is_kernel;
    Node *input;
    Node *output; /* The lane's part. */
    Node *cells;
    Node *shared; /* The group's part of the memory after the cells. */
    Node *data;   /* Its GroupData, or NULL in a function that is not collective. */
    Node *lane;
    Node *variables[4]; /* Allocas of one shape, or of a few elements of it, whose addresses go nowhere. */
    unsigned variable_count;
    Node *visible;      /* The newest value that dominates the cursor. */
    Uniformity wanted;  /* What picked values must be. */
    Uniformity context; /* Of the branches that led here. */
    unsigned repeats;   /* How often this code may run in one call. */
} Generator;

static inline bool is_cdna4(const Program *program)
{
    return !strcmp(program->processor, "gfx950");
}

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

static inline bool keeps_all_lanes(const Generator *generator)
{
    return generator->data && has(generator, FEATURES_OF_WHOLE_WAVES);
}

/* Whether every lane of the group runs the code at the cursor, and equally often. */
static inline bool is_converged(const Generator *generator)
{
    return keeps_all_lanes(generator) && generator->context == IS_UNIFORM;
}

/* generate.c */
Function *begin_function(Generator *generator, bool is_kernel);
Node *add_parameter(Generator *generator, const Shape *shape, unsigned attributes);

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
/* A random shape that fits in so many bytes of memory. */
const Shape *memory_shape(Generator *generator, unsigned bytes);
unsigned natural_alignment(const Shape *shape);
Node *symbol(Generator *generator, Symbol which, unsigned space);
/* A false that the compiler can't know. */
Node *never_true(Generator *generator);
/* The same address, often in a way that hides its space from the compiler. */
Node *flatten(Generator *generator, Node *pointer);
Node *step(Generator *generator, Node *pointer, Node *index, unsigned stride);
/* A multiple of `alignment`, from `first` to `last` bytes past `base`. */
Node *address_in(Generator *generator, Node *base, unsigned first, unsigned last, unsigned alignment);
/* An alloca. */
Node *allocate(Generator *generator, Node *bytes);
Node *lds_region(Generator *generator, Node *lane);
const Shape *atomic_shape(Generator *generator, bool may_be_float);
Node *fence(Generator *generator, IrOrdering ordering, IrScope scope);
Node *load(Generator *generator, const Shape *shape, Node *address, unsigned alignment);
Node *store(Generator *generator, Node *address, Node *value, unsigned alignment);
Node *region_address(Generator *generator, unsigned size, unsigned alignment);
Node *load_input(Generator *generator, const Shape *shape);
/* Stores a value where the comparison will see it. */
void observe(Generator *generator, Node *value);
void create_regions(Generator *generator);
Node *pick_pointer(Generator *generator, const Shape *shape);
void generate_access(Generator *generator);
void generate_variable_access(Generator *generator);
void generate_shared_access(Generator *generator);

/* generate_wave.c */
/* With its fences. Reduction removes it with `unit`. */
void barrier(Generator *generator, Node *unit);
void generate_barrier_function(Generator *generator);
/* The wave's number in its group. */
Node *wave_index(Generator *generator);
void generate_collective(Generator *generator);
void generate_ballot_facts(Generator *generator);
void generate_assembly(Generator *generator);
void generate_intrinsic(Generator *generator);

/* Each of these that gives a bool does nothing where it doesn't fit, and then gives false. */

/* generate_updates.c */
/* A field of the GroupData. */
Node *data_at(Generator *generator, size_t offset);
/* A new value for memory that held `old`. */
Node *updated(Generator *generator, Node *old);
bool generate_update(Generator *generator);

/* generate_roles.c */
void initialise_board(Generator *generator);
bool generate_roles(Generator *generator);
bool generate_hand_over(Generator *generator);

/* generate_estimates.c */
/* An approximate operation on something that the i32 `source` chooses. Only round_estimate may use it. */
Node *estimate(Generator *generator, Node *source);
/* An i32 that doesn't depend on the error. */
Node *round_estimate(Generator *generator, Node *node);
bool generate_estimate(Generator *generator);

/* generate_matrices.c */
bool has_matrices(const Program *program);
/* The accumulator after a few products. The code must be converged. */
Node *multiply_matrices(Generator *generator);
bool generate_matrices(Generator *generator);

/* generate_crowd.c. `count` statements, while about as many values are live as there are registers. */
void generate_crowd(Generator *generator, unsigned count, unsigned depth);

/* generate_undefined.c */
bool generate_undef(Generator *generator);
bool generate_poisoned_element(Generator *generator);
bool generate_undefined_half(Generator *generator);

/* generate_stack.c */
bool generate_stack_scope(Generator *generator);
bool generate_lifetimes(Generator *generator);
void generate_countdown_function(Generator *generator);
bool generate_countdown(Generator *generator);

/* generate_blocks.c */
Block *new_block(Generator *generator);
void add_edge(Generator *generator, Edge edge);
void end_block(Generator *generator, IrOp terminator, Node *operand);
/* Reduction never makes the edge to `taken` unconditional. */
void end_with_branch(Generator *generator, Node *condition, Block *taken, Block *other);
Node *add_phi(Generator *generator, Block *block, const Shape *shape);
/* With values for as many phis as are not NULL. */
Edge edge_carrying(Generator *generator, Block *target, Node *first, Node *second);
Node *new_unit(Generator *generator);
Node *join_unit(Node *unit, Node *node);

/* An `if` with two arms. Reduction never makes the first one unconditional. */
typedef struct Fork {
    Block *second;
    Block *join;
    Node *visible;
    Uniformity context;
} Fork;

Fork open_fork(Generator *generator, Node *condition);
/* These end an arm. Both have a value or neither has, and close_fork gives the one that was reached. */
void switch_arm(Generator *generator, const Fork *fork, Node *value);
Node *close_fork(Generator *generator, const Fork *fork, Node *value);

enum {
    MAX_TRIPS = 3
};

/* A loop with its test at the bottom. */
typedef struct Loop {
    Block *header;
    Node *trips;
    Node *carried;
} Loop;

/* From 2 to MAX_TRIPS, and the same in every lane; or, half the time or if loops are too deep already, NULL. */
Node *pick_trips(Generator *generator);
/* Without `trips` there is no loop, and `carried` is `initial`. That and `next` may both be NULL. */
Loop open_loop(Generator *generator, Node *trips, Node *initial);
void close_loop(Generator *generator, const Loop *loop, Node *next);

/* generate_control.c */
/* A direct call. */
Node *call_with(Generator *generator, Function *callee, Node *const *arguments);
void generate_statements(Generator *generator, unsigned count, unsigned depth);
/* Observes most of the unused values that are newer than `oldest`. */
void observe_unused(Generator *generator, const Node *oldest);
void generate_return(Generator *generator);
