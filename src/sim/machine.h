/* The state of one launch: its memory, and the waves of the work-group that is running. */
#pragma once

#include "amdcc/run.h"
#include "sim/code_object.h"
#include "sim/counters.h"
#include "sim/hazards.h"
#include "sim/memory.h"
#include "support/hash.h"

enum {
    MAX_LANES = 64
};

/* One vector register. */
typedef uint32_t Lanes[MAX_LANES];

typedef enum WaveState {
    WAVE_RUNNING,
    WAVE_AT_BARRIER,
    WAVE_ENDED,
} WaveState;

/* The fields of the MODE register. */
enum {
    MODE_ROUNDING = 0xf,
    MODE_DENORM_32 = 4, /* The first of two bits: keep denormal inputs, keep denormal results. */
    MODE_DENORM_16_64 = 6,
    MODE_DX10_CLAMP = 1 << 8,
    MODE_IEEE = 1 << 9,
    MODE_GPR_INDEX = 1 << 27,
};

/* All that a wave computes with, apart from its vector registers. */
typedef struct ScalarState {
    uint32_t regs[SCALAR_REGS];
    uint32_t pc; /* An offset in the image. While a step runs, that of the next. */
    uint32_t mode;
    uint32_t scc;
} ScalarState;

struct Wave {
    Machine *machine;
    const Target *target;
    unsigned size;
    unsigned index; /* In its group. */
    WaveState state;
    const Step *step; /* The one running, or NULL while it is being decoded. */
    ScalarState scalar;
    Lanes *vectors; /* The VGPRs, then the AGPRs. */
    Scratch scratch;
    uint64_t serial; /* Among all the launch's waves, from 1. */
    uint64_t cycles;
    uint64_t spinning_since; /* One more than Machine.memory_changes, if only such a change can free it. */
    Counters counters;
    Hazards hazards;
};

struct Machine {
    Arena *arena;
    const amdcc_launch *launch;
    const CodeObject *object;
    const Kernel *kernel;
    KernelDescriptor descriptor;
    Target target;
    uint32_t entry;

    /* What the descriptor gives each wave, and what the code has used so far. */
    unsigned vgpr_count;
    unsigned agpr_count;
    unsigned sgpr_count;
    unsigned sgprs_used;
    bool uses_vcc;
    bool uses_flat_scratch;

    Memory memory;
    uint64_t memory_changes;
    const Step **steps;      /* For each word of the code. */
    VEC(Step) indexed_steps; /* Growth leaves the old copies readable, so pointers to them stay good. */
    IdTable indexed_step_ids;

    uint32_t grid[3];
    uint32_t block[3];
    uint32_t group[3];
    Wave *waves;
    unsigned wave_count;
    Lanes *probe_vectors;
    uint32_t junk;

    uint64_t step_limit;
    amdcc_run_stats stats;
    Buffer trace_line;
    bool faulted;
};

/* Checks the launch against the kernel, and lays out memory and arguments. Zero the machine, then set its first three
 * fields. */
void machine_prepare(Machine *machine);

/* Runs every work-group, one after the other. */
void machine_run(Machine *machine);

/* Runs a wave until it ends, reaches a barrier, or has run `count` steps. */
void wave_run(Wave *wave, uint64_t count);

/* Ends the launch. The message gains the wave and its instruction. */
_Noreturn void wave_fault(Wave *wave, const char *format, ...) PRINTF_LIKE(2, 3);

/* For messages. */
const char *describe_register(Wave *wave, Reg reg);
const char *describe_step(Wave *wave, const Step *step);

void trace_step(Wave *wave, const Step *step, uint64_t exec);

/* Stands for uninitialised state. */
void fill_junk(Machine *machine, void *memory, size_t dwords);

static inline uint64_t wave_pair(const Wave *wave, Reg reg)
{
    return wave->scalar.regs[reg] | (uint64_t)wave->scalar.regs[reg + 1] << 32;
}

static inline uint64_t wave_mask(const Wave *wave, Reg reg)
{
    return wave->size == 64 ? wave_pair(wave, reg) : wave->scalar.regs[reg];
}

static inline uint64_t wave_exec(const Wave *wave)
{
    return wave_mask(wave, REG_EXEC);
}

static inline uint32_t *wave_vector(const Wave *wave, unsigned reg)
{
    return wave->vectors[reg < REG_AGPR0 ? reg - REG_VGPR0 : reg - REG_AGPR0 + wave->machine->vgpr_count];
}

/* A constant, or up to two scalar registers. An absent operand is 0. */
uint64_t wave_read_scalar(const Wave *wave, Operand operand);
void wave_write_scalar(Wave *wave, Operand operand, uint64_t value);

#define lane_foreach(lane, mask)                                                                                       \
    for (uint64_t lane##_left = (mask), lane; (lane) = trailing_zeros(lane##_left), lane##_left;                       \
         lane##_left &= lane##_left - 1)

/* The executors, one for each kind of step. */
void execute_scalar(Wave *wave, const Step *step);
void execute_scalar_float(Wave *wave, const Step *step);
void execute_control(Wave *wave, const Step *step);
void execute_smem(Wave *wave, const Step *step);
void execute_vector(Wave *wave, const Step *step);
void execute_dual(Wave *wave, const Step *step);
void execute_packed(Wave *wave, const Step *step);
void execute_cross_lane(Wave *wave, const Step *step);
void execute_matrix(Wave *wave, const Step *step);
void execute_ds(Wave *wave, const Step *step);
void execute_vmem(Wave *wave, const Step *step);

_Noreturn void wave_fault_unsupported(Wave *wave);
