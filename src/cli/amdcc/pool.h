/* Memory for the command's one compilation. */
#pragma once

#include "amdcc/amdcc.h"

/* Most of a small kernel's time goes to page faults, so this deals out huge pages first and only then calls malloc. */
amdcc_allocator huge_page_allocator(void);
