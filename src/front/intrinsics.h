/* The llvm.* functions, and the instructions that they stand for. */
#pragma once

#include "front/source.h"

typedef uint32_t IntrinsicId;
#define NO_INTRINSIC ((IntrinsicId)0)

/* By its full name, with or without type suffixes. Slow enough to be worth remembering. */
IntrinsicId find_intrinsic(Text name);

/* Whether a call means nothing, whatever its arguments. */
bool intrinsic_vanishes(IntrinsicId id);

/* Builds a call with the types of `signature`. Its result is NO_VALUE if it is void. It may change `arguments`. */
ValueId source_intrinsic(Source *source, IntrinsicId id, const IrSignature *signature, ValueId *arguments,
                         uint16_t flags);
