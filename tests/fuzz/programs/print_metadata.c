/* The metadata that clang attaches to accesses. Each claim comes from what the interpreter saw, so it is true. */
#include <inttypes.h>

#include "numbers.h"

/* The numbers of the definitions that all attachments share. !0 is the printer's own. */
enum {
    EMPTY = 1,
    PRIVATE_SPACE,
    TOLERANCE,
    TYPE_ROOT,
    TYPE_CHAR,
    DOMAIN,
    FIRST_TYPE, /* As if each Object held a type of its own. */
    FIRST_SCOPE = FIRST_TYPE + OBJECT_COUNT,
    SHARED_COUNT = FIRST_SCOPE + OBJECT_COUNT,
};

static void define_shared(Metadata *metadata)
{
    Buffer *out = &metadata->definitions;
    buffer_format(out, "!%d = !{}\n!%d = !{i32 5, i32 6}\n!%d = !{float 2.5}\n", EMPTY, PRIVATE_SPACE, TOLERANCE);
    buffer_format(out, "!%d = !{!\"Simple C/C++ TBAA\"}\n", TYPE_ROOT);
    buffer_format(out, "!%d = !{!\"omnipotent char\", !%d, i64 0}\n", TYPE_CHAR, TYPE_ROOT);
    buffer_format(out, "!%d = distinct !{!%d}\n", DOMAIN, DOMAIN);
    for (int i = 0; i < OBJECT_COUNT; i++) {
        buffer_format(out, "!%d = !{!\"type%d\", !%d, i64 0}\n", FIRST_TYPE + i, i, TYPE_CHAR);
        buffer_format(out, "!%d = distinct !{!%d, !%d}\n", FIRST_SCOPE + i, FIRST_SCOPE + i, DOMAIN);
    }
    metadata->count = SHARED_COUNT;
}

/* The caller writes the new definition's contents and its end. */
static Buffer *attach_new(Metadata *metadata, const char *kind, Buffer *out)
{
    buffer_format(out, ", !%s !%u", kind, metadata->count);
    buffer_format(&metadata->definitions, "!%u = !{", metadata->count++);
    return &metadata->definitions;
}

static void attach_scopes(Metadata *metadata, const char *kind, unsigned objects, Buffer *out)
{
    Buffer *list = attach_new(metadata, kind, out);
    for (int i = 0; i < OBJECT_COUNT; i++) {
        if (objects >> i & 1)
            buffer_format(list, "!%d%s", FIRST_SCOPE + i, objects >> i == 1 ? "" : ", ");
    }
    buffer_string(list, "}\n");
}

static unsigned true_notes(const Node *node)
{
    if (node->op < IR_LOAD || node->op > IR_CMPXCHG)
        return NOTE_FPMATH;
    const History *history = &node->history;
    const Shape *shape = node->shape;
    unsigned space = operand(node, 0)->shape->space;
    unsigned notes = history->objects ? NOTE_TYPE | NOTE_SCOPES : 0;
    if (node->op == IR_ATOMIC_RMW || node->op == IR_CMPXCHG) {
        /* The emulator has one kind of memory, and no atomic is given a denormal. */
        notes |= NOTE_NOT_REMOTE | NOTE_NOT_FINE_GRAINED | (shape->kind == KIND_FLOAT ? NOTE_ANY_DENORMALS : 0);
        return notes | (space == SPACE_FLAT && !(history->objects >> OBJECT_PRIVATE & 1) ? NOTE_NOT_PRIVATE : 0);
    }
    if (node->op == IR_STORE || node->ordering || (node->flags & IR_VOLATILE))
        return notes;
    if (shape->kind != KIND_STRUCT)
        notes |= NOTE_NOUNDEF;
    if (space == SPACE_GLOBAL && !history->follows_write)
        notes |= NOTE_NOCLOBBER;
    if (history->objects == 1U << OBJECT_INPUT)
        notes |= NOTE_INVARIANT;
    if (history->objects && shape->kind == KIND_INTEGER && !shape->is_vector && shape->bits <= 64 &&
        history->most - history->least != bit_mask(shape->bits))
        notes |= NOTE_RANGE;
    return notes;
}

void print_attachments(const Node *node, Metadata *metadata, Buffer *out)
{
    static const struct {
        const char *kind;
        Note note;
        int definition;
    } fixed[] = {
        {"amdgpu.noclobber", NOTE_NOCLOBBER, EMPTY},
        {"invariant.load", NOTE_INVARIANT, EMPTY},
        {"noundef", NOTE_NOUNDEF, EMPTY},
        {"noalias.addrspace", NOTE_NOT_PRIVATE, PRIVATE_SPACE},
        {"amdgpu.no.remote.memory", NOTE_NOT_REMOTE, EMPTY},
        {"amdgpu.no.fine.grained.memory", NOTE_NOT_FINE_GRAINED, EMPTY},
        {"amdgpu.ignore.denormal.mode", NOTE_ANY_DENORMALS, EMPTY},
        {"fpmath", NOTE_FPMATH, TOLERANCE},
    };
    unsigned notes = node->notes ? node->notes & true_notes(node) : 0;
    if (notes && !metadata->count)
        define_shared(metadata);
    for (unsigned i = 0; i < COUNT_OF(fixed); i++) {
        if (notes & fixed[i].note)
            buffer_format(out, ", !%s !%d", fixed[i].kind, fixed[i].definition);
    }

    const History *history = &node->history;
    if (notes & NOTE_RANGE) {
        unsigned bits = node->shape->bits;
        buffer_format(attach_new(metadata, "range", out), "i%u %" PRId64 ", i%u %" PRId64 "}\n", bits,
                      (int64_t)as_signed(history->least, bits), bits,
                      (int64_t)as_signed((history->most + 1) & bit_mask(bits), bits));
    }
    if (notes & NOTE_TYPE) {
        unsigned type = is_power_of_two(history->objects) ? FIRST_TYPE + bit_width(history->objects) - 1 : TYPE_CHAR;
        buffer_format(attach_new(metadata, "tbaa", out), "!%u, !%u, i64 0}\n", type, type);
    }
    if (notes & NOTE_SCOPES) {
        attach_scopes(metadata, "alias.scope", history->objects, out);
        attach_scopes(metadata, "noalias", history->objects ^ (unsigned)low_mask(OBJECT_COUNT), out);
    }
}
