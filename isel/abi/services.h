#pragma once

#include "ir/ir.h"

/* Whether the function's own code may read a hidden argument through which the runtime offers a service. */
bool may_read_service_arguments(const IrFunction *function);
