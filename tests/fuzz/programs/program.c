/* Making a program's types and nodes, and finding which of them matter. */
#include "program.h"

static const char *finish_string(Buffer *buffer)
{
    buffer_char(buffer, 0);
    return buffer->bytes;
}

static bool same_shape(const Shape *a, const Shape *b)
{
    for (unsigned i = 0; i < MAX_MEMBERS; i++) {
        if (a->members[i] != b->members[i])
            return false;
    }
    return a->kind == b->kind && a->bits == b->bits && a->fraction_bits == b->fraction_bits && a->space == b->space &&
           a->is_vector == b->is_vector && a->layout == b->layout && a->count == b->count;
}

static void name_scalar(const Shape *shape, Buffer *name, Buffer *suffix)
{
    if (shape->kind == KIND_INTEGER) {
        buffer_format(name, "i%u", shape->bits);
        buffer_format(suffix, "i%u", shape->bits);
    } else if (shape->kind == KIND_FLOAT) {
        static const char *const names[] = {[7] = "bfloat", [10] = "half", [23] = "float", [52] = "double"};
        buffer_string(name, names[shape->fraction_bits]);
        buffer_format(suffix, "%sf%u", shape->fraction_bits == 7 ? "b" : "", shape->bits);
    } else if (shape->kind == KIND_POINTER) {
        buffer_string(name, "ptr");
        if (shape->space != SPACE_FLAT && shape->space != SPACE_CODE)
            buffer_format(name, " addrspace(%u)", shape->space);
        buffer_format(suffix, "p%u", shape->space);
    } else {
        buffer_string(name, "void");
    }
}

const char *bracket(const Shape *shape, bool is_closing)
{
    static const char *const brackets[][2] = {
        [LAYOUT_ALIGNED] = {"{ ", " }"}, [LAYOUT_PACKED] = {"<{ ", " }>"}, [LAYOUT_ARRAY] = {"[", "]"}};
    return brackets[shape->layout][is_closing];
}

static const Shape *intern(Program *program, Shape shape)
{
    for (uint32_t i = 0; i < program->shapes.count; i++) {
        if (same_shape(program->shapes.items[i], &shape))
            return program->shapes.items[i];
    }

    Buffer name = {.arena = program->arena};
    Buffer suffix = {.arena = program->arena};
    if (shape.layout == LAYOUT_ARRAY) {
        buffer_format(&name, "[%u x %s]", shape.member_count, shape.members[0]->name);
    } else if (shape.kind == KIND_STRUCT) {
        for (unsigned i = 0; i < shape.member_count; i++)
            buffer_format(&name, "%s%s", i ? ", " : bracket(&shape, false), shape.members[i]->name);
        buffer_string(&name, bracket(&shape, true));
    } else if (shape.is_vector) {
        buffer_format(&name, "<%u x ", shape.count);
        buffer_format(&suffix, "v%u", shape.count);
        name_scalar(&shape, &name, &suffix);
        buffer_char(&name, '>');
    } else {
        name_scalar(&shape, &name, &suffix);
    }
    shape.name = finish_string(&name);
    shape.suffix = finish_string(&suffix);
    const Shape *copy = arena_copy(program->arena, &shape, sizeof shape);
    vec_push(program->arena, &program->shapes, copy);
    return copy;
}

const Shape *void_shape(Program *program)
{
    return intern(program, (Shape){.kind = KIND_VOID});
}

const Shape *integer_shape(Program *program, unsigned bits)
{
    return intern(program, (Shape){.kind = KIND_INTEGER, .bits = bits, .count = 1});
}

const Shape *float_shape(Program *program, unsigned bits, unsigned fraction_bits)
{
    return intern(program, (Shape){.kind = KIND_FLOAT, .bits = bits, .fraction_bits = fraction_bits, .count = 1});
}

const Shape *pointer_shape(Program *program, unsigned space)
{
    unsigned bits = space == SPACE_LDS || space == SPACE_PRIVATE ? 32 : 64;
    return intern(program, (Shape){.kind = KIND_POINTER, .bits = bits, .space = space, .count = 1});
}

const Shape *vector_shape(Program *program, const Shape *element, unsigned count)
{
    Shape shape = *element;
    shape.is_vector = count != 0;
    shape.count = MAX(count, 1);
    return intern(program, shape);
}

const Shape *aggregate_shape(Program *program, Layout layout, const Shape *const *members, unsigned count)
{
    Shape shape = {.kind = KIND_STRUCT, .layout = layout, .member_count = count};
    for (unsigned i = 0; i < count; i++) {
        shape.members[i] = members[i];
        shape.count += members[i]->count;
    }
    return intern(program, shape);
}

const Shape *struct_shape(Program *program, const Shape *const *members, unsigned count)
{
    return aggregate_shape(program, LAYOUT_ALIGNED, members, count);
}

const Shape *shape_like(Program *program, const Shape *like, const Shape *element)
{
    return vector_shape(program, element, like->is_vector ? like->count : 0);
}

unsigned member_start(const Shape *shape, unsigned member)
{
    unsigned start = 0;
    for (unsigned i = 0; i < member; i++)
        start += shape->members[i]->count;
    return start;
}

static unsigned layout_alignment(const Shape *shape)
{
    unsigned alignment = shape->kind == KIND_STRUCT ? 1 : shape_bytes(shape);
    for (unsigned i = 0; shape->layout != LAYOUT_PACKED && i < shape->member_count; i++)
        alignment = MAX(alignment, layout_alignment(shape->members[i]));
    return alignment;
}

unsigned member_offset(const Shape *shape, unsigned member)
{
    unsigned offset = 0;
    for (unsigned i = 0; i < shape->member_count; i++) {
        const Shape *inner = shape->members[i];
        offset = round_up(offset, shape->layout == LAYOUT_PACKED ? 1 : layout_alignment(inner));
        if (i == member)
            return offset;
        offset += inner->kind == KIND_STRUCT ? member_offset(inner, inner->member_count) : shape_bytes(inner);
    }
    return round_up(offset, layout_alignment(shape));
}

Node *new_node(const Cursor *cursor, IrOp op, const Shape *shape)
{
    Node node = {.op = op, .shape = shape, .slot = cursor->function->slot_count, .uniformity = IS_UNIFORM};
    cursor->function->slot_count += shape->count;
    return arena_copy(cursor->program->arena, &node, sizeof node);
}

Node *new_constant(const Cursor *cursor, const Shape *shape, Bits bits)
{
    Node node = {.op = IR_CONSTANT, .shape = shape, .uniformity = IS_UNIFORM};
    node.constant = arena_array(cursor->program->arena, Bits, shape->count);
    for (unsigned i = 0; i < shape->count; i++)
        node.constant[i] = shape->bits % 128 ? bits & (((Bits)1 << shape->bits) - 1) : bits;
    return arena_copy(cursor->program->arena, &node, sizeof node);
}

Node *append_node(const Cursor *cursor, IrOp op, const Shape *shape, Node *const *operands, size_t count)
{
    Node *node = new_node(cursor, op, shape);
    for (size_t i = 0; i < count; i++) {
        vec_push(cursor->program->arena, &node->operands, operands[i]);
        operands[i]->is_used = true;
        node->uniformity = MIN(node->uniformity, operands[i]->uniformity);
    }
    vec_push(cursor->program->arena, &cursor->block->code, node);
    return node;
}

Node *append_compare(const Cursor *cursor, unsigned predicate, Node *a, Node *b)
{
    const Shape *shape = shape_like(cursor->program, a->shape, integer_shape(cursor->program, 1));
    Node *node = append(cursor, a->shape->kind == KIND_FLOAT ? IR_FCMP : IR_ICMP, shape, a, b);
    node->variant = predicate;
    return node;
}

Node *append_with_constant(const Cursor *cursor, IrOp op, Node *a, Bits constant)
{
    return append(cursor, op, a->shape, a, new_constant(cursor, a->shape, constant));
}

static bool has_effect(const Node *node)
{
    return node->op == IR_NONE || (node->op != IR_STACK_SAVE && (ir_ops[node->op].traits & TRAIT_WRITES));
}

static void mark_reachable(Block *block)
{
    if (block->is_reachable)
        return;
    block->is_reachable = true;
    vec_foreach (Edge, edge, &block->edges)
        mark_reachable(edge->target);
}

/* Whether that is news. */
static bool mark_live(Node *node)
{
    if (node->is_live)
        return false;
    node->is_live = true;
    if (node->op == IR_GLOBAL && node->function)
        node->function->is_live = true;
    for (uint32_t i = 0; i < node->operands.count; i++)
        mark_live(operand(node, i));
    return true;
}

static bool mark_block(Block *block)
{
    bool has_changed = block->operand && mark_live(block->operand);
    for (uint32_t i = 0; i < block->code.count; i++) {
        Node *node = block->code.items[i];
        if (has_effect(node) && !is_removed(node))
            has_changed |= mark_live(node);
    }
    vec_foreach (Edge, edge, &block->edges) {
        for (uint32_t i = 0; i < edge->values.count; i++) {
            if (edge->target->phis.items[i]->is_live && !edge->target->phis.items[i]->constant)
                has_changed |= mark_live(edge->values.items[i]);
        }
    }
    return has_changed;
}

static void clear_marks(const NodeVec *nodes)
{
    for (uint32_t i = 0; i < nodes->count; i++)
        nodes->items[i]->is_live = false;
}

void find_live_code(Program *program)
{
    for (uint32_t i = 0; i < program->functions.count; i++) {
        Function *function = program->functions.items[i];
        function->is_live = function->is_exported;
        for (uint32_t j = 0; j < function->blocks.count; j++) {
            Block *block = function->blocks.items[j];
            block->is_reachable = false;
            clear_marks(&block->phis);
            clear_marks(&block->code);
        }
        mark_reachable(function->blocks.items[0]);
    }
    /* A function calls only itself and earlier ones. */
    for (uint32_t i = program->functions.count; i--;) {
        const Function *function = program->functions.items[i];
        for (bool has_changed = function->is_live; has_changed;) {
            has_changed = false;
            for (uint32_t j = function->blocks.count; j--;)
                has_changed |= function->blocks.items[j]->is_reachable && mark_block(function->blocks.items[j]);
        }
    }
}
