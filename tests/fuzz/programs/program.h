/* A random program, in a form of its own that borrows only the IR's names for operations. The compiler sees it as text,
 * so the interpreter shares no parsing, folding or layout with it. */
#pragma once

#include "ir/ir.h"
#include "support/bits.h"
#include "support/buffer.h"

/* One scalar. A pointer is a host address. */
__extension__ typedef unsigned __int128 Bits __attribute__((aligned(ARENA_ALIGNMENT)));
__extension__ typedef __int128 SignedBits;

enum {
    MAX_MEMBERS = 4,
    MAX_ELEMENTS = 33,
    MAX_SCALARS = MAX_MEMBERS * MAX_ELEMENTS,
    SPACE_CODE = 9,    /* What function pointers have here, so that nothing loads through them. */
    REGION_BYTES = 64, /* Every pointer that the generator keeps leads to this much memory that only its lane uses. */
    REGION_ALIGNMENT = 16,
    INPUT_SECTION_BYTES = 1024, /* The input has a section of integers, and one for each type of float. */
    INPUT_BYTES = 5 * INPUT_SECTION_BYTES,
    CELL_BYTES = 256,   /* For atomics that all lanes contend for. */
    SHARED_BYTES = 256, /* After them, for each group. */
    MAX_GROUPS = 2,
    MAX_LANES = 128,
    MIN_WAVE_SIZE = 32,
    MAX_WAVE_SIZE = 64,
    NOTICE_BYTES = 16,
};

/* A group's part of the buffer that is updated in place. All but the counter starts as a copy of the input. */
typedef struct GroupData {
    uint8_t lanes[MAX_LANES][REGION_BYTES];
    uint8_t waves[MAX_LANES / MIN_WAVE_SIZE][REGION_BYTES];
    uint8_t first_lane[REGION_BYTES];
    uint8_t board[MAX_LANES][NOTICE_BYTES];   /* Written between barriers, and read by other waves. */
    uint8_t parcels[MAX_LANES][NOTICE_BYTES]; /* Handed to the lane that counts itself last. */
    uint8_t receipt[NOTICE_BYTES];
    uint8_t counter[NOTICE_BYTES];
} GroupData;

/* What a pointer may lead into. The buffers are the kernel's first parameters; those after them have their values as
 * `constant`. */
typedef enum Object {
    OBJECT_INPUT,
    OBJECT_OUTPUT,
    OBJECT_CELLS,
    OBJECT_DATA,
    BUFFER_COUNT,
    OBJECT_LDS = BUFFER_COUNT,
    OBJECT_PRIVATE,
    OBJECT_COUNT
} Object;

/* The kinds of aggregate, which all have KIND_STRUCT here. */
typedef enum Layout {
    LAYOUT_ALIGNED,
    LAYOUT_PACKED,
    LAYOUT_ARRAY,
} Layout;

/* A type. They are interned. */
typedef struct Shape Shape;
struct Shape {
    TypeKind kind;          /* Of the element, for a vector. */
    unsigned bits;          /* Likewise. */
    unsigned fraction_bits; /* Of a float. */
    unsigned space;
    bool is_vector;
    unsigned count; /* Scalars. */
    Layout layout;
    unsigned member_count;
    const Shape *members[MAX_MEMBERS];
    const char *name;
    const char *suffix; /* In an intrinsic's name. */
};

typedef enum Uniformity {
    VARIES,
    LOOKS_UNIFORM, /* It comes from uniform values, but lanes may have got here by different paths. */
    IS_UNIFORM,
} Uniformity;

/* The `variant` of an IR_MACHINE. */
typedef enum Intrinsic {
    INTRINSIC_UBFE,
    INTRINSIC_SBFE,
    INTRINSIC_MUL_U24,
    INTRINSIC_MUL_I24,
    INTRINSIC_ALIGNBYTE,
    INTRINSIC_SAD_U8,
    INTRINSIC_RCP, /* From here on they approximate. */
    INTRINSIC_RSQ,
    INTRINSIC_SQRT,
    INTRINSIC_EXP2,
    INTRINSIC_LOG2,
    INTRINSIC_SIN,
    INTRINSIC_COS,
} Intrinsic;

/* What an IR_GLOBAL names. */
typedef enum Symbol {
    SYMBOL_FUNCTION,
    SYMBOL_LDS,
    SYMBOL_BOARD, /* Like a GroupData's, in LDS. */
    SYMBOL_TABLE, /* A constant copy of the input. */
} Symbol;

/* The metadata that a node asks for. It gets what its History bears out. */
typedef enum Note {
    NOTE_NOCLOBBER = 1 << 0,
    NOTE_INVARIANT = 1 << 1,
    NOTE_NOUNDEF = 1 << 2,
    NOTE_RANGE = 1 << 3,
    NOTE_TYPE = 1 << 4,
    NOTE_SCOPES = 1 << 5,
    NOTE_NOT_PRIVATE = 1 << 6,
    NOTE_NOT_REMOTE = 1 << 7,
    NOTE_NOT_FINE_GRAINED = 1 << 8,
    NOTE_ANY_DENORMALS = 1 << 9,
    NOTE_FPMATH = 1 << 10,
} Note;

/* What the last run of the interpreter saw an access do, in all lanes together. */
typedef struct History {
    unsigned objects; /* A bit for each Object. */
    bool follows_write;
    Bits least;
    Bits most;
} History;

/* The `variant` that gives an operation its other spelling. */
enum {
    VARIANT_COPY = 1,      /* A freeze that need not show. */
    VARIANT_UNDEF = 1,     /* Not poison. */
    VARIANT_NUMBER = 1,    /* minimumnum or maximumnum, for IR_MINNUM or IR_MAXNUM. */
    VARIANT_MUST_TAIL = 1, /* Of a call. */
};

typedef struct Function Function;
typedef struct Block Block;
typedef struct Node Node;
typedef VEC(Node *) NodeVec;

/* Operands are in the order of the IR's text, but a store's and an atomic's address is first. */
struct Node {
    IrOp op;
    unsigned variant; /* A predicate, an IrAtomicOp, a member, a combining IrOp, a Symbol or an IrParameterFlag. */
    unsigned flags;   /* IrFlag. The interpreter clears those that turn out to be false. */
    const Shape *shape;
    NodeVec operands;
    Bits *constant;
    Function *function;   /* The one that is named, or one with a callee's signature. */
    const Shape *held;    /* In a variable, `variant` times. */
    const char *assembly; /* A freeze may be written as this. */
    unsigned alignment;
    unsigned source_alignment;
    IrOrdering ordering;
    IrScope scope;
    unsigned notes;
    History history;

    unsigned slot; /* Where its scalars are in a frame. It is its name too. */
    Uniformity uniformity;
    Node *previous; /* The values that a new node may use form a chain. */
    Node *unit;     /* An IR_NONE that stands for effects that reduction can only remove together. */
    bool is_used;
    bool is_pinned;      /* It keeps the program in bounds or finite, so reduction leaves it. */
    bool is_undefined;   /* Some lane gave it operands for which the IR promises no particular result. */
    bool is_in_lockstep; /* Every lane of the wave runs it before any goes on. */
    bool is_alone;       /* A wave operation that the interpreter runs as if no other lane were active. */
    bool uses_buffer;    /* A global access that is written with the buffer intrinsics. */
    bool may_be_poison;  /* Its result is never used, so it keeps flags that are false. */
    bool is_removed;
    bool is_live;
};

typedef struct Edge {
    Block *target;
    Node *key;       /* Of a switch's case. */
    NodeVec values;  /* For the target's phis. */
    bool is_guarded; /* Without its condition, the program would never end. */
    bool was_taken;
    bool is_impossible; /* No lane takes it, so its values are poison. */
} Edge;

struct Block {
    unsigned number;
    NodeVec phis;
    NodeVec code;
    IrOp terminator;
    Node *operand; /* Of the terminator. */
    VEC(Edge) edges;
    bool has_run;
    bool is_reachable;
};

struct Function {
    unsigned number;
    const Shape *result;
    NodeVec parameters;
    VEC(Block *) blocks;
    unsigned slot_count;
    unsigned cost;                /* About how many instructions a call runs. */
    const Function *signature_of; /* The first function with this signature. */
    bool is_exported;
    bool is_collective; /* Whole waves call it, so it may hold barriers and wave operations. */
    const char *attributes;
    bool is_live;
};

typedef struct Program {
    Arena *arena;
    VEC(const Shape *) shapes;
    VEC(Function *) functions; /* The kernel is the last. */
    uint8_t input[INPUT_BYTES];
    unsigned lane_bytes;  /* Of output. */
    unsigned stack_bytes; /* Of all allocas together. */
    unsigned group_size;
    unsigned group_count;
    bool states_group_size;
    unsigned reserved_lds;     /* Below its variables. */
    const char *f32_denormals; /* A mode that may flush them, or NULL. */
    const char *other_denormals;
    bool has_dynamic_denormals; /* In callees. */
    Symbol dynamic_lds;         /* The variable that the launch gives its size, if it is one in LDS. */
    const char *dynamic_linkage;
    bool has_unsafe_fp_atomics;

    const char *processor;
    const char *features;
    unsigned wave_size;
    unsigned optimisation;
    unsigned max_vgprs;
    unsigned max_sgprs;
} Program;

/* program.c */
const Shape *void_shape(Program *program);
const Shape *integer_shape(Program *program, unsigned bits);
const Shape *float_shape(Program *program, unsigned bits, unsigned fraction_bits);
const Shape *pointer_shape(Program *program, unsigned space);
/* A count of 0 gives the element itself. */
const Shape *vector_shape(Program *program, const Shape *element, unsigned count);
const Shape *aggregate_shape(Program *program, Layout layout, const Shape *const *members, unsigned count);
const Shape *struct_shape(Program *program, const Shape *const *members, unsigned count);
/* What an aggregate's type or constant starts and ends with. */
const char *bracket(const Shape *shape, bool is_closing);
/* `element` as many times as `like` has elements. */
const Shape *shape_like(Program *program, const Shape *like, const Shape *element);
unsigned member_start(const Shape *shape, unsigned member);
/* In bytes, for an aggregate whose scalars and vectors have sizes that are powers of two, and at most 8 for a scalar.
 * Past the last member it is the aggregate's size. */
unsigned member_offset(const Shape *shape, unsigned member);

/* Where new nodes go. */
typedef struct Cursor {
    Program *program;
    Function *function;
    Block *block;
} Cursor;

/* In no block. */
Node *new_node(const Cursor *cursor, IrOp op, const Shape *shape);
/* The same in every element. */
Node *new_constant(const Cursor *cursor, const Shape *shape, Bits bits);
Node *append_node(const Cursor *cursor, IrOp op, const Shape *shape, Node *const *operands, size_t count);
#define append(cursor, op, shape, ...)                                                                                 \
    append_node(cursor, op, shape, (Node *[]){__VA_ARGS__}, sizeof((Node *[]){__VA_ARGS__}) / sizeof(Node *))
Node *append_compare(const Cursor *cursor, unsigned predicate, Node *a, Node *b);
Node *append_with_constant(const Cursor *cursor, IrOp op, Node *a, Bits constant);

/* Sets is_reachable and is_live throughout. */
void find_live_code(Program *program);

static inline Node *operand(const Node *node, unsigned index)
{
    return node->operands.items[index];
}

static inline bool is_removed(const Node *node)
{
    return node->is_removed || (node->unit && node->unit->is_removed);
}

static inline unsigned shape_bytes(const Shape *shape)
{
    return shape->bits * shape->count / 8;
}

/* The next power of two. */
static inline unsigned padded_bytes(const Shape *shape)
{
    return 1U << bit_width(shape_bytes(shape) - 1);
}

static inline Function *kernel_of(const Program *program)
{
    return vec_last(&program->functions);
}

static inline size_t output_bytes(const Program *program)
{
    return (size_t)program->lane_bytes * program->group_size * program->group_count;
}

static inline unsigned lds_bytes(const Program *program, Symbol symbol)
{
    if (symbol == SYMBOL_LDS)
        return program->group_size * REGION_BYTES;
    return symbol == SYMBOL_BOARD ? program->group_size * NOTICE_BYTES : 0;
}

/* generate.c */
Program *generate_program(Arena *arena, uint64_t seed);

/* print.c. The IR's text for what is live, or with `whole` for all that is reachable. */
void print_program(Program *program, bool whole, Buffer *out);

/* print_metadata.c */
typedef struct Metadata {
    Buffer definitions; /* For the end of the module. */
    unsigned count;
} Metadata;

void print_attachments(const Node *node, Metadata *metadata, Buffer *out);

typedef struct Memory {
    uint8_t *buffers[BUFFER_COUNT];
    size_t sizes[BUFFER_COUNT];
    uint8_t junk; /* What LDS and allocas start as. An odd value also reverses the order of the waves and lanes. */
} Memory;

typedef enum Outcome {
    OUTCOME_DEFINED,
    OUTCOME_UNDEFINED, /* See each node's is_undefined. */
    OUTCOME_NONE,      /* It takes too long, or its lanes fail to meet. */
} Outcome;

/* interpret_group.c. Without `whole`, only what is live runs. */
Outcome interpret(Program *program, bool whole, Memory *memory, Arena *scratch);

/* repair.c. Guards or replaces the nodes that were undefined. */
void repair_program(Program *program);
/* Marks some of the blocks and edges that no lane reached as unreachable or poisonous. */
void prune_program(Program *program);
