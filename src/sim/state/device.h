/* What outlasts a launch, until another code object is loaded. */
#pragma once

#include "sim/state/memory.h"

typedef struct Device {
    uint64_t clock; /* The cycles of earlier launches, and of all sleep. */
} Device;
