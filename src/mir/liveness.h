/* Which temporaries are live where, and how many registers that takes. Each bank lives along its own graph. */
#pragma once

#include "mir/live_set.h"

typedef struct Pressure {
    uint32_t peak;         /* The most registers that any instruction needs, with those that live past it. */
    uint32_t across_calls; /* The most values that live past a call. */
} Pressure;

typedef struct BlockLiveness {
    TempSet in[BANK_COUNT]; /* Without the block's own phis. */
    Pressure pressure[BANK_COUNT];
    uint32_t phi_operand[GRAPH_COUNT][2]; /* The block's index among each successor's predecessors. */
} BlockLiveness;

struct Liveness {
    BlockLiveness *blocks;
    Pressure pressure[BANK_COUNT];
    bool has_calls; /* Tail calls don't count. */
    bool has_products;
};

/* Also sets MIR_KILL, or clears it: on every occurrence of a use that is the temporary's last, and on each definition
 * and phi that nothing reads. */
Liveness mir_liveness(MirFunction *function, Arena *arena);

/* Sets the function's pressure from that of its blocks. */
void liveness_total_pressure(Liveness *liveness, const MirFunction *function);

/* How many values are live before the block's first instruction, its phis among them. */
uint32_t liveness_count_at_start(const Liveness *liveness, const MirFunction *function, BlockId block, Bank bank);

/* Adds what is live at the block's end, with its successors' phi operands. */
void liveness_add_out(const Liveness *liveness, const MirFunction *function, BlockId block, Bank bank, LiveSet *set);

/* The registers that an instruction may need beyond those of the values that are live before it: for its definitions,
 * and for values that it wants in two places. Allocation can always meet this bound. It reads MIR_KILL. */
unsigned mir_extra_registers(const MirFunction *function, const MirInstr *instr, Bank bank);

/* How many values are live after it, if `before` are before it. It reads MIR_KILL. */
uint32_t mir_live_after(const MirFunction *function, const MirInstr *instr, Bank bank, uint32_t before);

static inline Bank reg_bank(Reg reg)
{
    return reg_is_scalar(reg) ? BANK_SGPR : reg_is_vgpr(reg) ? BANK_VGPR : BANK_AGPR;
}
