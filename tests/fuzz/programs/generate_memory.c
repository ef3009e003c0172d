/* Loads, stores and atomics. A lane writes only its own regions and output, and the cells
 * take only atomics whose order can't matter, so every program has one right result. */
#include "generator.h"

bool fits_memory(const Shape *shape)
{
    if (shape->kind != KIND_INTEGER && shape->kind != KIND_FLOAT)
        return false;
    return shape->bits % 8 == 0 && (!shape->is_vector || is_power_of_two(shape->bits));
}

const Shape *memory_shape(Generator *generator, unsigned bytes)
{
    const Shape *shape = random_shape(generator);
    return fits_memory(shape) && shape_bytes(shape) <= bytes ? shape : integer(generator, 32);
}

static Node *loose_step(Generator *generator, Node *pointer, Node *index, unsigned stride)
{
    Node *node = pin(emit(generator, IR_PTRADD, pointer->shape, pointer, index));
    node->variant = stride;
    return node;
}

Node *step(Generator *generator, Node *pointer, Node *index, unsigned stride)
{
    if (index->op != IR_CONSTANT && chance(generator, 60))
        index = pin(emit(generator, chance(generator, 50) ? IR_ZEXT : IR_SEXT, integer(generator, 64), index));
    Node *node = loose_step(generator, pointer, index, stride);
    node->flags = chance(generator, 75) ? IR_INBOUNDS : 0;
    node->flags |= chance(generator, 25) ? IR_NUW : 0;
    return node;
}

Node *address_in(Generator *generator, Node *base, unsigned first, unsigned last, unsigned alignment)
{
    unsigned steps = (last - first) / alignment;
    unsigned mask = chance(generator, 55) && steps ? (unsigned)low_mask(bit_width(steps + 1) - 1) : 0;
    int64_t offset = first + below(generator, steps - mask + 1) * alignment;
    if (mask && chance(generator, base->shape->space == SPACE_FLAT ? 35 : 12)) {
        /* The sum is in bounds, but what a register would hold is not. */
        static const int detours[] = {-16, -64, -2048, -4096, -70000, 64, 4096};
        int64_t detour = one_of(generator, detours) / (int)alignment * (int)alignment;
        Node *index =
            pin(with_constant(generator, IR_ADD, pick_masked(generator, mask), (Bits)(detour / (int)alignment)));
        Node *outside = loose_step(generator, base, index, alignment);
        Node *inside = loose_step(generator, outside, dword(generator, offset - detour), 1);
        /* A 32-bit base may have wrapped. */
        inside->flags = detour < 0 && base->shape->bits == 64 && chance(generator, 50) ? IR_NUW : 0;
        return inside;
    }
    if (mask)
        base = step(generator, base, pick_masked(generator, mask), alignment);
    return offset ? step(generator, base, dword(generator, offset), 1) : base;
}

unsigned natural_alignment(const Shape *shape)
{
    return MIN(padded_bytes(shape), REGION_ALIGNMENT);
}

static unsigned random_alignment(Generator *generator, const Shape *shape)
{
    return chance(generator, 75) ? natural_alignment(shape) : 1U << below(generator, 5);
}

static bool may_use_buffer(Generator *generator, const Shape *shape, const Node *address, unsigned alignment)
{
    unsigned size = shape_bytes(shape);
    return has(generator, FEATURE_BUFFERS) && address->shape->space == SPACE_GLOBAL && fits_memory(shape) &&
           size <= 16 && (size % 4 == 0 || size <= 2) && alignment >= MIN(size, 4) && chance(generator, 10);
}

static unsigned random_notes(Generator *generator)
{
    if (!has(generator, FEATURE_METADATA))
        return 0;
    unsigned notes = (unsigned)random_bits(generator) & (NOTE_FPMATH - 1);
    return chance(generator, 60) ? notes | NOTE_NOCLOBBER : notes;
}

Node *load(Generator *generator, const Shape *shape, Node *address, unsigned alignment)
{
    Node *node = emit(generator, IR_LOAD, shape, address);
    node->uses_buffer = may_use_buffer(generator, shape, address, alignment);
    node->alignment = alignment;
    node->notes = random_notes(generator);
    return node;
}

Node *store(Generator *generator, Node *address, Node *value, unsigned alignment)
{
    Node *node = emit(generator, IR_STORE, void_shape(generator->program), address, value);
    node->uses_buffer = may_use_buffer(generator, value->shape, address, alignment);
    node->alignment = alignment;
    node->notes = random_notes(generator);
    return node;
}

Node *symbol(Generator *generator, Symbol which, unsigned space)
{
    Node *node = append_node(&generator->cursor, IR_GLOBAL, pointer_shape(generator->program, space), NULL, 0);
    node->variant = which;
    return pin(node);
}

Node *never_true(Generator *generator)
{
    Node *byte = pin(load(generator, integer(generator, 8), generator->input, 1));
    byte->notes &= ~(unsigned)NOTE_RANGE;
    Node *other = new_constant(&generator->cursor, byte->shape, generator->program->input[0] ^ 1U);
    return pin(append_compare(&generator->cursor, ICMP_EQ, byte, other));
}

static Node *cast_to_flat(Generator *generator, Node *pointer)
{
    const Shape *flat = pointer_shape(generator->program, SPACE_FLAT);
    return pointer->shape == flat ? pointer : pin(emit(generator, IR_ADDRSPACECAST, flat, pointer));
}

Node *flatten(Generator *generator, Node *pointer)
{
    Node *flat = cast_to_flat(generator, pointer);
    if (chance(generator, 50))
        return flat;
    Node *never = never_true(generator);
    Node *decoy = cast_to_flat(
        generator, pointer->shape->space == SPACE_LDS ? generator->input : symbol(generator, SYMBOL_LDS, SPACE_LDS));
    return pin(emit(generator, IR_SELECT, flat->shape, never, decoy, flat));
}

static Node *input_address(Generator *generator, const Shape *shape, unsigned size, unsigned alignment)
{
    static const unsigned sections[] = {[7] = 1, [10] = 2, [23] = 3, [52] = 4};
    unsigned start = sections[shape->fraction_bits] * INPUT_SECTION_BYTES;
    bool uses_table = has(generator, FEATURE_MEMORY) && chance(generator, generator->constant_percent / 2);
    Node *base = uses_table ? symbol(generator, SYMBOL_TABLE, SPACE_CONSTANT) : generator->input;
    if (has(generator, FEATURE_FLAT) && chance(generator, 5))
        base = flatten(generator, base);
    /* Neighbours can merge. */
    unsigned room = chance(generator, 25) ? 32 : INPUT_SECTION_BYTES - size;
    return address_in(generator, base, start, start + room, alignment);
}

/* Integers that fit memory, for a shape that doesn't. */
static const Shape *widened(const Generator *generator, const Shape *shape)
{
    return shape_like(generator->program, shape, integer(generator, MAX(1U << bit_width(shape->bits - 1), 8)));
}

Node *load_input(Generator *generator, const Shape *shape)
{
    if (!fits_memory(shape))
        return convert(generator, load_input(generator, widened(generator, shape)), shape);
    unsigned alignment = random_alignment(generator, shape);
    unsigned stride = shape->kind == KIND_FLOAT ? MAX(alignment, shape->bits / 8) : alignment;
    return publish(generator,
                   load(generator, shape, input_address(generator, shape, shape_bytes(shape), stride), alignment));
}

void observe(Generator *generator, Node *value)
{
    Program *program = generator->program;
    const Shape *shape = value->shape;
    for (unsigned i = 0; i < shape->member_count; i++) {
        Node *member = emit(generator, IR_EXTRACT_VALUE, shape->members[i], value);
        member->variant = i;
        observe(generator, member);
    }
    if (shape->kind == KIND_STRUCT)
        return;
    if (shape->kind == KIND_POINTER) {
        const Shape *whole = vector_shape(program, integer(generator, 32), REGION_BYTES / 4);
        value = load(generator, whole, value, REGION_ALIGNMENT);
    } else if (!fits_memory(shape)) {
        value = emit(generator, chance(generator, 50) ? IR_ZEXT : IR_SEXT, widened(generator, shape), value);
    }
    unsigned alignment = natural_alignment(value->shape);
    unsigned offset = round_up(program->lane_bytes, alignment);
    program->lane_bytes = offset + shape_bytes(value->shape);
    store(generator, step(generator, generator->output, dword(generator, offset), 1), value, alignment);
}

static Node *memory_run(Generator *generator, IrOp op, Node *to, Node *from, Node *length)
{
    if (chance(generator, 50) && length->op == IR_CONSTANT)
        length = new_constant(&generator->cursor, integer(generator, 64), *length->constant);
    else if (length->op != IR_CONSTANT && chance(generator, 50))
        length = pin(emit(generator, IR_ZEXT, integer(generator, 64), length));
    Node *node = emit(generator, op, void_shape(generator->program), to, from, length);
    node->alignment = node->source_alignment = REGION_ALIGNMENT;
    return node;
}

static void initialise(Generator *generator, Node *region)
{
    const Shape *byte = integer(generator, 8);
    if (chance(generator, 25)) {
        memory_run(generator, IR_MEMSET, region, pick(generator, byte), dword(generator, REGION_BYTES));
    } else if (chance(generator, 40)) {
        Node *from = input_address(generator, byte, REGION_BYTES, REGION_ALIGNMENT);
        memory_run(generator, IR_MEMCPY, region, from, dword(generator, REGION_BYTES));
    } else {
        const Shape *piece = vector_shape(generator->program, integer(generator, 32), chance(generator, 50) ? 4 : 0);
        for (unsigned offset = 0; offset < REGION_BYTES; offset += shape_bytes(piece)) {
            Node *address = step(generator, region, dword(generator, offset), 1);
            store(generator, address, pick(generator, piece), shape_bytes(piece));
        }
    }
}

Node *allocate(Generator *generator, Node *bytes)
{
    Node *array = pin(emit(generator, IR_ALLOCA, pointer_shape(generator->program, SPACE_PRIVATE), bytes));
    array->alignment = REGION_ALIGNMENT;
    array->uniformity = VARIES;
    return array;
}

static Node *create_private_region(Generator *generator)
{
    static const unsigned large_sizes[] = {2048, 4096, 4160, 8256, 20000, 66000};
    Program *program = generator->program;
    bool is_large = has(generator, FEATURE_LARGE_FRAMES) && program->stack_bytes < 30000 && chance(generator, 50);
    unsigned size = is_large ? one_of(generator, large_sizes) : REGION_BYTES;
    program->stack_bytes += size;
    Node *bytes = dword(generator, size);
    if (has(generator, FEATURE_LARGE_FRAMES) && chance(generator, 15))
        bytes = pin(with_constant(generator, IR_ADD, pick_masked(generator, 63), size));
    Node *region = allocate(generator, bytes);
    region->alignment = chance(generator, 85) ? REGION_ALIGNMENT : 128;
    if (is_large)
        region = address_in(generator, region, 0, size - REGION_BYTES, REGION_ALIGNMENT);
    return region;
}

Node *lds_region(Generator *generator, Node *lane)
{
    return step(generator, symbol(generator, SYMBOL_LDS, SPACE_LDS), lane, REGION_BYTES);
}

static void create_variable(Generator *generator)
{
    const Shape *shape = random_shape(generator);
    if (!fits_memory(shape) || !is_power_of_two(shape->bits) || shape_bytes(shape) > 32)
        shape = integer(generator, 32);
    unsigned count = chance(generator, 50) ? 1 : 2 + below(generator, 8);
    unsigned stride = padded_bytes(shape);
    generator->program->stack_bytes += count * stride;
    Node *variable = allocate(generator, dword(generator, (int64_t)count * stride));
    variable->held = shape;
    variable->variant = count;
    variable->alignment = natural_alignment(shape);
    generator->variables[generator->variable_count++] = variable;
    for (unsigned i = 0; i < count; i++) {
        Node *address = i ? step(generator, variable, dword(generator, i), stride) : variable;
        store(generator, address, pick(generator, shape), variable->alignment);
    }
}

void generate_variable_access(Generator *generator)
{
    Node *variable = generator->variables[below(generator, generator->variable_count)];
    const Shape *shape = variable->held;
    unsigned stride = padded_bytes(shape);
    Node *address = address_in(generator, variable, 0, (variable->variant - 1) * stride, stride);
    unsigned alignment = variable->alignment;
    if (chance(generator, 10)) {
        /* Part of it, as another type. */
        alignment = 1U << below(generator, MIN(bit_width(shape_bytes(shape)), 4));
        address = address_in(generator, address, 0, shape_bytes(shape) - alignment, alignment);
        shape = integer(generator, alignment * 8);
    }
    if (chance(generator, 55))
        publish(generator, load(generator, shape, address, alignment));
    else
        store(generator, address, pick(generator, shape), alignment);
}

Node *fence(Generator *generator, IrOrdering ordering, IrScope scope)
{
    Node *node = pin(append_node(&generator->cursor, IR_FENCE, void_shape(generator->program), NULL, 0));
    node->ordering = ordering;
    node->scope = scope;
    return node;
}

/* Memory that a one-wave group writes as a whole, so that a load of it may be uniform, yet must not be scalar. */
void generate_shared_access(Generator *generator)
{
    const Shape *shape = memory_shape(generator, REGION_BYTES);
    unsigned alignment = random_alignment(generator, shape);
    bool stores = generator->context == IS_UNIFORM && chance(generator, 45);
    if (stores && chance(generator, 20)) {
        Node *address = step(generator, generator->shared, generator->lane, 4);
        Node *value = pick(generator, integer(generator, 32));
        fence(generator, ORDER_ACQ_REL, SCOPE_WAVEFRONT);
        store(generator, address, value, 4)->is_in_lockstep = true;
        fence(generator, ORDER_ACQ_REL, SCOPE_WAVEFRONT);
        return;
    }
    generator->wanted = stores || chance(generator, 70) ? IS_UNIFORM : VARIES;
    Node *address = address_in(generator, generator->shared, 0, chance(generator, 70) ? 16 : REGION_BYTES, alignment);
    if (stores)
        store(generator, address, pick(generator, shape), alignment)->is_in_lockstep = true;
    else
        publish(generator, load(generator, shape, address, alignment));
}

void create_regions(Generator *generator)
{
    generator->variable_count = 0;
    for (unsigned count = has(generator, FEATURE_VARIABLES) ? 1 + below(generator, COUNT_OF(generator->variables)) : 0;
         count; count--)
        create_variable(generator);
    publish(generator, generator->output);
    if (generator->data && has(generator, FEATURE_UPDATES) && chance(generator, 30))
        publish(generator, step(generator, generator->data, generator->lane, REGION_BYTES));
    if (has(generator, FEATURE_LDS) && (generator->is_kernel || chance(generator, 30))) {
        Node *region = publish(generator, lds_region(generator, generator->lane));
        if (generator->is_kernel)
            initialise(generator, region);
    }
    for (unsigned count = has(generator, FEATURE_PRIVATE) ? 1 + below(generator, 3) : 0; count; count--)
        initialise(generator, publish(generator, create_private_region(generator)));
}

/* A pointer of any kind if `shape` is NULL. Every function has a region in each space that a signature may name. */
Node *pick_pointer(Generator *generator, const Shape *shape)
{
    Node *found = find_value(generator, shape);
    if (found && (!has(generator, FEATURE_FLAT) || (shape && shape->space != SPACE_FLAT) || chance(generator, 70)))
        return found;
    if (shape && shape->space == SPACE_LDS)
        return publish(generator, lds_region(generator, generator->lane));
    Node *pointer = find_value(generator, NULL);
    if (pointer->shape->space == SPACE_FLAT)
        return pointer;
    return publish(generator, flatten(generator, pointer));
}

Node *region_address(Generator *generator, unsigned size, unsigned alignment)
{
    return address_in(generator, pick_pointer(generator, NULL), 0, REGION_BYTES - size, alignment);
}

static void make_atomic(Generator *generator, Node *node)
{
    node->uses_buffer = false;
    node->notes = random_notes(generator);
    node->alignment = shape_bytes(node->op == IR_LOAD ? node->shape : operand(node, 1)->shape);
    node->ordering = ORDER_MONOTONIC + below(generator, 5);
    node->scope = below(generator, SCOPE_SYSTEM + 1);
    bool releases = node->ordering == ORDER_RELEASE || node->ordering == ORDER_ACQ_REL;
    bool acquires = node->ordering == ORDER_ACQUIRE || node->ordering == ORDER_ACQ_REL;
    if ((node->op == IR_LOAD && releases) || (node->op == IR_STORE && acquires))
        node->ordering = ORDER_SEQ_CST;
}

const Shape *atomic_shape(Generator *generator, bool may_be_float)
{
    static const unsigned floats[][3] = {{16, 10, 0}, {16, 7, 0},  {32, 23, 0}, {32, 23, 0},
                                         {64, 52, 0}, {16, 10, 2}, {16, 7, 2}};
    if (!may_be_float || chance(generator, 60))
        return integer(generator, 8U << below(generator, 4));
    const unsigned *format = one_of(generator, floats);
    return vector_shape(generator->program, float_shape(generator->program, format[0], format[1]), format[2]);
}

static void generate_own_atomic(Generator *generator)
{
    bool swaps = chance(generator, 20);
    const Shape *shape = atomic_shape(generator, !swaps);
    Node *address = region_address(generator, shape_bytes(shape), shape_bytes(shape));
    Node *value = pick(generator, shape);
    Node *node;
    if (swaps) {
        Node *expected =
            chance(generator, 60) ? load(generator, shape, address, shape_bytes(shape)) : pick(generator, shape);
        const Shape *members[] = {shape, integer(generator, 1)};
        node = emit(generator, IR_CMPXCHG, struct_shape(generator->program, members, 2), address, expected, value);
    } else {
        node = emit(generator, IR_ATOMIC_RMW, shape, address, value);
        if (shape->kind == KIND_INTEGER)
            node->variant = below(generator, ATOMIC_FADD);
        else if (shape->is_vector || chance(generator, 90))
            node->variant =
                chance(generator, 50) ? ATOMIC_FADD : ATOMIC_FADD + below(generator, ATOMIC_OP_COUNT - ATOMIC_FADD);
    }
    make_atomic(generator, node);
    if (chance(generator, 70))
        publish(generator, node);
}

static void generate_contended_atomic(Generator *generator)
{
    static const IrAtomicOp ops[] = {ATOMIC_ADD, ATOMIC_SUB, ATOMIC_AND, ATOMIC_OR,
                                     ATOMIC_XOR, ATOMIC_MAX, ATOMIC_MIN, ATOMIC_UMAX};
    const Shape *shape = atomic_shape(generator, false);
    unsigned offset = round_up(generator->cell_bytes, shape_bytes(shape));
    generator->cell_bytes = offset + shape_bytes(shape);
    Node *address = step(generator, generator->cells, dword(generator, offset), 1);
    Node *node = emit(generator, IR_ATOMIC_RMW, shape, address, pick(generator, shape));
    node->variant = one_of(generator, ops);
    make_atomic(generator, node);
    node->scope = MAX(node->scope, SCOPE_AGENT);
}

static void generate_memory_run(Generator *generator)
{
    IrOp op = IR_MEMCPY + below(generator, 3);
    unsigned size = 1 + below(generator, REGION_BYTES);
    unsigned alignment = 1U << below(generator, 5);
    unsigned source_alignment = 1U << below(generator, 5);
    Node *to = region_address(generator, size, alignment);
    Node *from;
    if (op == IR_MEMSET)
        from = pick(generator, integer(generator, 8));
    else if (chance(generator, 30))
        from = input_address(generator, integer(generator, 8), size, source_alignment);
    else
        from = region_address(generator, size, source_alignment);
    Node *length = chance(generator, 60) ? dword(generator, size)
                                         : pin(with_constant(generator, IR_UMIN, pick_masked(generator, 63), size));
    Node *node = memory_run(generator, op, to, from, length);
    node->alignment = alignment;
    node->source_alignment = source_alignment;
}

static void generate_plain_access(Generator *generator)
{
    bool is_atomic = has(generator, FEATURE_ATOMICS) && chance(generator, 10);
    const Shape *shape = is_atomic ? atomic_shape(generator, false) : memory_shape(generator, REGION_BYTES);
    unsigned size = shape_bytes(shape);
    unsigned alignment = is_atomic ? size : random_alignment(generator, shape);

    /* Sometimes a row of them, which may merge. */
    unsigned stride = round_up(size, alignment);
    unsigned count = chance(generator, 25) ? 1 + below(generator, MIN(REGION_BYTES / stride, 5)) : 1;
    Node *first = region_address(generator, stride * (count - 1) + size, alignment);
    bool loads = chance(generator, 50);
    for (unsigned i = 0; i < count; i++) {
        Node *address = i ? step(generator, first, dword(generator, (int64_t)i * stride), 1) : first;
        Node *node = loads ? publish(generator, load(generator, shape, address, alignment))
                           : store(generator, address, pick(generator, shape), alignment);
        if (is_atomic)
            make_atomic(generator, node);
        else if (chance(generator, 10))
            node->flags = chance(generator, 60) ? IR_VOLATILE : IR_NONTEMPORAL;
        loads ^= chance(generator, 10);
    }
}

/* Shorts or bytes from here and there, which a load may put straight into its half of a register. */
static void generate_gathered_pair(Generator *generator)
{
    const Shape *element = integer(generator, 16), *shape = vector_shape(generator->program, element, 2);
    Node *pair = pick(generator, shape);
    for (unsigned left = 1 + chance(generator, 70), index = below(generator, 2); left--; index ^= 1) {
        unsigned bytes = chance(generator, 70) ? 2 : 1;
        Node *half = load(generator, integer(generator, 8 * bytes), region_address(generator, bytes, bytes), bytes);
        if (bytes == 1)
            half = emit(generator, chance(generator, 50) ? IR_SEXT : IR_ZEXT, element, half);
        pair = emit(generator, IR_INSERT_ELEMENT, shape, pair, half, dword(generator, index));
    }
    publish(generator, pair);
}

static const Shape *member_in_memory(Generator *generator)
{
    const Shape *shape = random_shape(generator);
    bool is_plain = fits_memory(shape) && shape->bits <= 64 && is_power_of_two(shape_bytes(shape));
    return is_plain && shape_bytes(shape) <= 16 ? shape : integer(generator, 8U << below(generator, 3));
}

static unsigned integer_bytes(const Shape *shape)
{
    unsigned bytes = shape->kind == KIND_INTEGER ? shape_bytes(shape) : 0;
    for (unsigned i = 0; i < shape->member_count; i++)
        bytes += integer_bytes(shape->members[i]);
    return bytes;
}

static void generate_aggregate_access(Generator *generator)
{
    const Shape *shape = random_aggregate(generator, member_in_memory, true);
    unsigned size = member_offset(shape, shape->member_count);
    if (size > REGION_BYTES)
        return;
    unsigned alignment = 1U << below(generator, 5);
    Node *address = region_address(generator, size, alignment);
    /* A store would leave any padding undefined, and likewise the bits of any NaN. */
    if (integer_bytes(shape) == size && chance(generator, 60))
        store(generator, address, pick(generator, shape), alignment);
    else
        publish(generator, load(generator, shape, address, alignment));
}

static void generate_pointer_operation(Generator *generator)
{
    Node *a = pick_pointer(generator, NULL);
    Node *b = pick_pointer(generator, a->shape);
    unsigned kind = below(generator, 4);
    if (kind == 0) {
        publish(generator, append_compare(&generator->cursor, chance(generator, 50) ? ICMP_EQ : ICMP_NE, a, b));
    } else if (kind == 1) {
        Node *number = pin(emit(generator, IR_PTRTOINT, integer(generator, a->shape->bits), a));
        publish(generator, pin(emit(generator, IR_INTTOPTR, a->shape, number)));
    } else {
        publish(generator, pin(emit(generator, IR_SELECT, a->shape, pick_condition(generator), a, b)));
    }
}

void generate_access(Generator *generator)
{
    unsigned kind = below(generator, 100);
    if (kind < 30 && has(generator, FEATURE_ATOMICS)) {
        if (kind < 8 && generator->is_kernel && generator->cell_bytes + 16 <= CELL_BYTES)
            generate_contended_atomic(generator);
        else
            generate_own_atomic(generator);
    } else if (kind >= 30 && kind < 45 && has(generator, FEATURE_MEMORY_RUNS)) {
        generate_memory_run(generator);
    } else if (kind >= 45 && kind < 60 && has(generator, FEATURE_STRUCTS)) {
        generate_aggregate_access(generator);
    } else if (kind >= 83 && kind < 88) {
        generate_gathered_pair(generator);
    } else if (kind >= 88) {
        generate_pointer_operation(generator);
    } else {
        generate_plain_access(generator);
    }
}
