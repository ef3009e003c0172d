/* The llvm.* functions, and the instructions that they stand for. */
#pragma once

#include "front/source.h"

typedef uint32_t IntrinsicId;
#define NO_INTRINSIC ((IntrinsicId)0)

/* The strings that a `metadata` argument may hold. It becomes an i32 with the string's number. */
typedef enum NamedOperand {
    NAMED_EXEC,
    NAMED_EXEC_LO,
    NAMED_EXEC_HI,
    NAMED_TO_NEAREST, /* Then the other roundings, in the hardware's order. */
    NAMED_OPERAND_COUNT = NAMED_TO_NEAREST + 8
} NamedOperand;

static const char operand_names[NAMED_OPERAND_COUNT][20] = {
    "exec",           "exec_lo",          "exec_hi",       "round.tonearest", "round.upward",
    "round.downward", "round.towardzero", "round.dynamic", "fpexcept.ignore", "fpexcept.maytrap",
    "fpexcept.strict"};

/* By its full name, with or without type suffixes. Slow enough to be worth remembering. */
IntrinsicId find_intrinsic(Text name);

/* Whether a call means nothing, whatever its arguments. */
bool intrinsic_vanishes(IntrinsicId id);
/* Whether it is one of those, and says that alias scopes hold only from there on. */
bool intrinsic_declares_scope(IntrinsicId id);

/* Whether a call is one operation on its arguments as they are, of which only the types matter. */
bool intrinsic_is_arithmetic(IntrinsicId id);

/* Builds a call with the types of `signature`. Its result is NO_VALUE if it is void. It may change `arguments`. */
ValueId source_intrinsic(Source *source, IntrinsicId id, const IrSignature *signature, ValueId *arguments,
                         uint16_t flags);
