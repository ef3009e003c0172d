/* Types are laid out as LLVM's amdgcn data layout has them. */
#include "ir/type.h"

#include "ir/limits.h"
#include "support/bits.h"

#define SCALAR(id, its_kind, its_bits, its_size, its_alignment)                                                        \
    [id] = {.kind = (its_kind),                                                                                        \
            .bits = (its_bits),                                                                                        \
            .count = 1,                                                                                                \
            .element = (id),                                                                                           \
            .size = (its_size),                                                                                        \
            .alignment = (its_alignment),                                                                              \
            .scalars = 1,                                                                                              \
            .space = (uint8_t)((its_kind) == KIND_POINTER ? (id)-TYPE_POINTER : 0)}
#define PAIR(id, its_element, its_size)                                                                                \
    [id] = {.kind = KIND_VECTOR,                                                                                       \
            .bits = 8 * (its_size),                                                                                    \
            .count = 2,                                                                                                \
            .element = (its_element),                                                                                  \
            .size = (its_size),                                                                                        \
            .alignment = (its_size),                                                                                   \
            .scalars = 2,                                                                                              \
            .depth = 1}

static const Type fixed_types[FIXED_TYPE_COUNT] = {
    [TYPE_VOID] = {.kind = KIND_VOID, .alignment = 1},
    SCALAR(TYPE_I1, KIND_INTEGER, 1, 1, 1),
    SCALAR(TYPE_I8, KIND_INTEGER, 8, 1, 1),
    SCALAR(TYPE_I16, KIND_INTEGER, 16, 2, 2),
    SCALAR(TYPE_I32, KIND_INTEGER, 32, 4, 4),
    SCALAR(TYPE_I64, KIND_INTEGER, 64, 8, 8),
    SCALAR(TYPE_I128, KIND_INTEGER, 128, 16, 8),
    SCALAR(TYPE_F16, KIND_FLOAT, 16, 2, 2),
    SCALAR(TYPE_BF16, KIND_FLOAT, 16, 2, 2),
    SCALAR(TYPE_F32, KIND_FLOAT, 32, 4, 4),
    SCALAR(TYPE_F64, KIND_FLOAT, 64, 8, 8),
    PAIR(TYPE_V2F16, TYPE_F16, 4),
    PAIR(TYPE_V2F32, TYPE_F32, 8),
    SCALAR(TYPE_POINTER + 0, KIND_POINTER, 64, 8, 8),
    SCALAR(TYPE_POINTER + 1, KIND_POINTER, 64, 8, 8),
    SCALAR(TYPE_POINTER + 2, KIND_POINTER, 32, 4, 4),
    SCALAR(TYPE_POINTER + 3, KIND_POINTER, 32, 4, 4),
    SCALAR(TYPE_POINTER + 4, KIND_POINTER, 64, 8, 8),
    SCALAR(TYPE_POINTER + 5, KIND_POINTER, 32, 4, 4),
    SCALAR(TYPE_POINTER + 6, KIND_POINTER, 32, 4, 4),
    SCALAR(TYPE_POINTER + 7, KIND_POINTER, 160, 32, 32),
    SCALAR(TYPE_POINTER + 8, KIND_POINTER, 128, 16, 16),
};

enum {
    FIRST_CAPACITY = 64,
    LONGEST_NAME = 200,
};

void type_table_init(TypeTable *table, Arena *arena)
{
    *table = (TypeTable){.arena = arena};
    vec_reserve(arena, &table->types, FIRST_CAPACITY);
    memcpy(table->types.items, fixed_types, sizeof fixed_types);
    table->types.count = FIXED_TYPE_COUNT;
}

typedef struct TypeKey {
    const TypeTable *table;
    TypeKind kind;
    uint32_t count; /* An integer's bits. */
    TypeId element;
    const TypeId *members;
    bool is_packed;
    uint32_t hash;
} TypeKey;

static bool type_matches(const void *data, uint32_t id)
{
    const TypeKey *key = data;
    const Type *type = type_info(key->table, id);
    if (type->kind != key->kind)
        return false;
    if (type->kind == KIND_INTEGER)
        return type->bits == key->count;
    if (type->count != key->count || type->element != key->element || type->is_packed != key->is_packed)
        return false;
    for (uint32_t i = 0; key->members && i < key->count; i++) {
        if (type->members[i].type != key->members[i])
            return false;
    }
    return true;
}

static TypeId find_type(TypeKey *key)
{
    key->hash = hash_mix(key->kind, (uint64_t)key->count << 32 | key->element);
    for (uint32_t i = 0; key->members && i < key->count; i++)
        key->hash = hash_mix(key->hash, key->members[i]);
    return id_table_find(&key->table->ids, key->hash, type_matches, key);
}

static TypeId add_type(TypeTable *table, const TypeKey *key, Type type, Place place)
{
    if (type.depth > MAX_NESTING)
        job_fail(table->arena->job, place, "types nest more than %d deep", MAX_NESTING);
    TypeId id = table->types.count;
    vec_push(table->arena, &table->types, type);
    id_table_add(table->arena, &table->ids, key->hash, id);
    return id;
}

static uint32_t checked_size(const TypeTable *table, uint64_t size, Place place)
{
    if (size > MAX_TYPE_SIZE)
        job_fail(table->arena->job, place, "the type is larger than the limit of %u bytes", MAX_TYPE_SIZE);
    return (uint32_t)size;
}

static uint32_t natural_alignment(uint32_t bits)
{
    return 1U << bit_width(divide_up(bits, 8) - 1);
}

TypeId integer_type(TypeTable *table, uint32_t bits, Place place)
{
    if (!bits || bits > MAX_INTEGER_BITS)
        job_fail(table->arena->job, place, "an integer type must have 1 to %d bits", MAX_INTEGER_BITS);
    if (bits == 1)
        return TYPE_I1;
    if (bits >= 8 && bits <= 128 && is_power_of_two(bits))
        return TYPE_I8 + trailing_zeros(bits / 8);

    TypeKey key = {.table = table, .kind = KIND_INTEGER, .count = bits};
    TypeId known = find_type(&key);
    if (known != ID_TABLE_MISSING)
        return known;
    Type type = {.kind = KIND_INTEGER, .bits = bits, .count = 1, .element = table->types.count, .scalars = 1};
    type.alignment = MIN(natural_alignment(bits), 8);
    type.size = round_up(divide_up(bits, 8), type.alignment);
    return add_type(table, &key, type, place);
}

TypeId vector_type(TypeTable *table, TypeId element, uint64_t count, Place place)
{
    if (count == 2 && (element == TYPE_F16 || element == TYPE_F32))
        return element == TYPE_F16 ? TYPE_V2F16 : TYPE_V2F32;
    if (!count || count > MAX_VECTOR_ELEMENTS)
        job_fail(table->arena->job, place, "a vector must have 1 to %d elements", MAX_VECTOR_ELEMENTS);

    TypeKey key = {.table = table, .kind = KIND_VECTOR, .count = (uint32_t)count, .element = element};
    TypeId known = find_type(&key);
    if (known != ID_TABLE_MISSING)
        return known;
    const Type *scalar = type_info(table, element);
    if (scalar->kind == KIND_VOID || scalar->depth || type_is_huge(scalar))
        job_fail(table->arena->job, place, "a vector can't hold '%s'", type_name(table, element));
    Type type = {.kind = KIND_VECTOR, .count = key.count, .element = element, .scalars = key.count, .depth = 1};
    type.bits = scalar->bits * key.count;
    type.size = type.alignment = natural_alignment(type.bits);
    return add_type(table, &key, type, place);
}

TypeId array_type(TypeTable *table, TypeId element, uint64_t count, Place place)
{
    if (element == TYPE_VOID)
        job_fail(table->arena->job, place, "an array can't hold 'void'");
    TypeKey key = {.table = table, .kind = KIND_ARRAY, .count = checked_size(table, count, place), .element = element};
    TypeId known = find_type(&key);
    if (known != ID_TABLE_MISSING)
        return known;
    const Type *inner = type_info(table, element);
    /* An empty element counts too, since walking a value visits it. */
    uint64_t scalars = count * MAX(inner->scalars, 1);
    Type type = {.kind = KIND_ARRAY,
                 .count = key.count,
                 .element = element,
                 .size = checked_size(table, count * inner->size, place),
                 .alignment = inner->alignment,
                 .scalars = (uint32_t)MIN(scalars, UINT32_MAX),
                 .depth = (uint8_t)(inner->depth + 1)};
    return add_type(table, &key, type, place);
}

TypeId struct_type(TypeTable *table, const TypeId *members, uint32_t count, bool is_packed, Place place)
{
    TypeKey key = {.table = table, .kind = KIND_STRUCT, .count = count, .members = members, .is_packed = is_packed};
    TypeId known = find_type(&key);
    if (known != ID_TABLE_MISSING)
        return known;

    TypeMember *layout = arena_array(table->arena, TypeMember, count);
    Type type = {.kind = KIND_STRUCT, .count = count, .alignment = 1, .depth = 1, .is_packed = is_packed};
    uint64_t size = 0;
    uint64_t scalars = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (members[i] == TYPE_VOID)
            job_fail(table->arena->job, place, "a struct can't hold 'void'");
        const Type *member = type_info(table, members[i]);
        uint32_t alignment = is_packed ? 1 : member->alignment;
        layout[i] = (TypeMember){members[i], checked_size(table, round_up64(size, alignment), place)};
        size = (uint64_t)layout[i].offset + member->size;
        scalars += MAX(member->scalars, 1);
        type.alignment = MAX(type.alignment, alignment);
        type.depth = (uint8_t)MAX(type.depth, member->depth + 1);
    }
    type.size = checked_size(table, round_up64(size, type.alignment), place);
    type.scalars = (uint32_t)MIN(scalars, UINT32_MAX);
    type.members = layout;
    return add_type(table, &key, type, place);
}

TypeMember type_member(const TypeTable *table, TypeId composite, uint32_t index)
{
    const Type *type = type_info(table, composite);
    if (type->kind == KIND_STRUCT)
        return type->members[index];
    const Type *element = type_info(table, type->element);
    /* A vector's elements have no padding between them. */
    return (TypeMember){type->element, type->kind == KIND_VECTOR ? index * element->bits / 8 : index * element->size};
}

uint32_t type_store_size(const TypeTable *table, TypeId type)
{
    const Type *info = type_info(table, type);
    return info->kind == KIND_ARRAY || info->kind == KIND_STRUCT ? info->size : divide_up(info->bits, 8);
}

TypeId type_like(TypeTable *table, TypeId shape, TypeId scalar)
{
    const Type *info = type_info(table, shape);
    return info->kind == KIND_VECTOR ? vector_type(table, scalar, info->count, NO_PLACE) : scalar;
}

/* Named structs can make a type's text exponentially long, so members past `limit` are left out. */
static void print_within(const TypeTable *table, TypeId id, Buffer *out, size_t limit)
{
    static const char *const floats[] = {"half", "bfloat", "float", "double"};
    const Type *type = type_info(table, id);
    switch (type->kind) {
    case KIND_VOID:
        buffer_string(out, "void");
        break;
    case KIND_INTEGER:
        buffer_format(out, "i%u", type->bits);
        break;
    case KIND_FLOAT:
        buffer_string(out, floats[id - TYPE_F16]);
        break;
    case KIND_POINTER:
        buffer_string(out, "ptr");
        if (type->space)
            buffer_format(out, " addrspace(%u)", type->space);
        break;
    case KIND_VECTOR:
    case KIND_ARRAY:
        buffer_format(out, "%c%u x ", type->kind == KIND_VECTOR ? '<' : '[', type->count);
        print_within(table, type->element, out, limit);
        buffer_char(out, type->kind == KIND_VECTOR ? '>' : ']');
        break;
    case KIND_STRUCT:
        buffer_string(out, type->is_packed ? "<{" : "{");
        for (uint32_t i = 0; i < type->count; i++) {
            buffer_string(out, i ? ", " : " ");
            if (out->length > limit) {
                buffer_string(out, "...");
                break;
            }
            print_within(table, type->members[i].type, out, limit);
        }
        buffer_string(out, type->is_packed ? " }>" : " }");
        break;
    }
}

void type_print(const TypeTable *table, TypeId type, Buffer *out)
{
    print_within(table, type, out, out->length + LONGEST_NAME);
}

const char *type_name(const TypeTable *table, TypeId type)
{
    Buffer name = {.arena = table->arena};
    type_print(table, type, &name);
    buffer_char(&name, '\0');
    return name.bytes;
}
