/* src/front checks users' programs on their way into the IR, for the parser and the public builder alike.
 *
 * Unlike build.h this trusts nothing, folds nothing, and takes operations in LLVM's shapes. An error is at the
 * builder's place. */
#pragma once

#include "ir/build.h"

typedef struct PhiEntry {
    ValueId phi;
    BlockId from;
    ValueId value;
    Place place;
} PhiEntry;

typedef struct Source {
    IrBuilder builder;
    Arena *scratch;       /* It must last until source_finish. */
    uint16_t float_flags; /* What the function's attributes allow every operation. */
    VEC(PhiEntry) phi_entries;
    IdVec successor_numbers; /* By block, for the switch that is being built. */
} Source;

#define source_fail(source, ...) job_fail((source)->scratch->job, (source)->builder.place, __VA_ARGS__)

static inline TypeTable *source_types(const Source *source)
{
    return &source->builder.function->module->types;
}

static inline const Type *source_type_of(const Source *source, ValueId value)
{
    return ir_type(source->builder.function, ir_type_of(source->builder.function, value));
}

static inline uint32_t source_tenths_of_ulp(float ulps)
{
    return ulps > 0 ? (uint32_t)(MIN(ulps, 1e6F) * 10) : 0;
}

/* Checks an instruction and appends it. */
ValueId source_add(Source *source, IrValue *value);

ValueId source_cast(Source *source, IrOp op, TypeId type, ValueId a);
ValueId source_compare(Source *source, IrOp op, unsigned predicate, uint16_t flags, ValueId a, ValueId b);
ValueId source_shuffle(Source *source, ValueId a, ValueId b, ValueId mask);
/* From elements of the right types. Those that aren't constants are inserted into a constant of the rest. */
ValueId source_composite(Source *source, TypeId type, const ValueId *elements);
/* These follow a path through nested aggregates. */
ValueId source_extract(Source *source, ValueId aggregate, const uint32_t *path, uint32_t length);
ValueId source_insert(Source *source, ValueId aggregate, ValueId member, const uint32_t *path, uint32_t length);

/* getelementptr. The flags are IR_INBOUNDS, IR_NSW and IR_NUW. */
ValueId source_element_address(Source *source, TypeId type, ValueId base, const ValueId *indices, uint32_t count,
                               uint16_t flags);
/* `count` may be NO_VALUE, and `alignment` 0. */
ValueId source_alloca(Source *source, TypeId type, ValueId count, uint64_t alignment, unsigned space);
/* Fills in the address space, and the alignment: `type`'s own for 0. */
void source_locate_access(Source *source, IrAccess *access, ValueId address, TypeId type, uint64_t alignment);
/* A plain load, or a store if there is something `stored`. */
ValueId source_access(Source *source, TypeId type, ValueId address, ValueId stored, uint64_t alignment);
/* LLVM's result of a cmpxchg: the old value, and whether it was replaced. */
ValueId source_exchange_pair(Source *source, ValueId exchange);

/* `operands` are the arguments, then the callee unless it is inline assembly. The parameters are copied. */
ValueId source_call(Source *source, IrOp op, const IrCall *call, ValueId *operands, uint16_t flags);

ValueId source_phi(Source *source, TypeId type, uint16_t flags);
/* In any order, at any time. */
void source_phi_entry(Source *source, ValueId phi, BlockId from, ValueId value);
void source_branch(Source *source, ValueId condition, BlockId if_true, BlockId if_false);
/* `operands` are the key, then pairs of a constant and a block. It overwrites the blocks. */
void source_switch(Source *source, BlockId otherwise, ValueId *operands, uint32_t case_count);
/* `value` may be NO_VALUE. */
void source_return(Source *source, ValueId value);

/* Gives phis their operands. Every block must have its terminator. */
void source_connect_phis(Source *source);
/* Then drops unreachable blocks, sorts the rest, and checks that definitions dominate their uses. */
void source_finish(Source *source);

/* What a function's attributes say. */
typedef struct SourceAttributes {
    IrAttributes ir;
    uint16_t float_flags;
    bool has_f32_denormal_mode;
} SourceAttributes;

bool is_valid_group_size(const uint32_t size[3]);

/* Applies a quoted attribute, if it has a meaning here. The texts must last as long as the module. */
void source_attribute(Job *job, Place place, SourceAttributes *attributes, Text key, Text value);

/* The parser also asks as it goes, so that it never reads an endless list. */
void source_check_argument_count(Job *job, Place place, uint32_t count);
void source_check_parameter_count(Job *job, Place place, uint32_t count);

/* Checks what only the whole module shows, and gives direct calls their callees' parameter attributes. */
void source_finish_module(IrModule *module);
