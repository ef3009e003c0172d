/* The state of one launch: its processor, its memory, and the waves of the work-group that is running. */
#pragma once

#include "amdcc/run.h"
#include "sim/load/code_object.h"
#include "sim/state/chip.h"
#include "sim/state/device.h"
#include "support/hash.h"

enum {
    MAX_LANES = 64,
    SYNC_RESOURCES = 64,
    SCALAR_REGS = REG_EXEC_HI + 1,
};

/* What the checks remember. */
typedef struct Counters Counters;
typedef struct Hazards Hazards;
typedef struct Races Races;

typedef struct Timing Timing;

/* One vector register. */
typedef uint32_t Lanes[MAX_LANES];

typedef enum WaveState {
    WAVE_RUNNING,
    WAVE_ASLEEP, /* It has given up the rest of its turn. */
    WAVE_AT_BARRIER,
    WAVE_IN_QUEUE, /* Of a SyncResource. */
    WAVE_ENDED,
} WaveState;

/* The fields of the MODE register. */
enum {
    MODE_ROUNDING = 0xf,
    MODE_DENORM_32 = 4, /* The first of two bits, which are those below. */
    MODE_DENORM_16_64 = 6,
    MODE_DX10_CLAMP = 1 << 8,
    MODE_IEEE = 1 << 9,
    MODE_FP16_OVERFLOW = 1 << 23,
    MODE_GPR_INDEX = 1 << 27,
    KEEPS_INPUTS = 1,
    KEEPS_RESULTS = 2,
};

/* All that a wave computes with, apart from its vector registers. */
typedef struct ScalarState {
    uint32_t regs[SCALAR_REGS];
    uint32_t pc; /* An offset in the image. While a step runs, that of the next. */
    uint32_t mode;
    uint32_t trap_status;
    uint32_t scc;
} ScalarState;

/* A barrier or a semaphore of global wave sync. Waves are numbered from 1 as they join its queue. */
typedef struct SyncResource {
    bool is_set;
    uint32_t counter;
    uint64_t joined;
    uint64_t released;
} SyncResource;

struct Wave {
    Machine *machine;
    Chip chip;
    unsigned size;
    unsigned index; /* In its group. */
    WaveState state;
    bool has_signalled; /* The barrier, and not yet left it. */
    const Step *step;   /* The one running, or NULL if none is decoded. */
    ScalarState scalar;
    Lanes *vectors; /* The VGPRs, then the AGPRs. */
    Scratch scratch;
    uint64_t serial;         /* Among all the launch's waves, from 1. */
    uint64_t spinning_since; /* One more than Machine.memory_changes, if only such a change can free it. */
    const SyncResource *queue;
    uint64_t ticket;
    Counters *counters;
    Hazards *hazards;
};

/* Where printf's text goes. */
typedef struct Output {
    void (*write)(void *user, const char *text, size_t size);
    void *user;
} Output;

struct Machine {
    Arena *arena;
    const amdcc_launch *launch;
    const CodeObject *object;
    Device *device;
    Output output; /* Text is discarded unless this is set. */
    const Kernel *kernel;
    KernelDescriptor descriptor;
    uint32_t entry;

    Target target; /* Only to decode and print instructions, and for the cycle model's occupancy. */
    const Chip *chip;
    bool may_replay;  /* xnack is on, or may be: a run of memory instructions may run twice. */
    bool may_use_ecc; /* So is sramecc: a d16 load loses the register's other half. */
    bool spans_units; /* A group's waves may be on two compute units, each with its own cache. */

    /* What the descriptor gives each wave, and what the code has used so far. */
    unsigned vgpr_count;
    unsigned agpr_count;
    unsigned sgpr_count;
    unsigned sgprs_used;
    bool uses_vcc;
    bool uses_flat_scratch;

    Memory memory;
    Races *races;
    uint64_t memory_changes;
    const Step **steps;      /* For each word of the code. */
    VEC(Step) indexed_steps; /* Growth leaves the old copies readable, so pointers to them stay good. */
    IdTable indexed_step_ids;

    uint32_t grid[3];
    uint32_t block[3];
    bool is_cooperative; /* A group that waits lets later ones start. */
    SyncResource sync_resources[SYNC_RESOURCES];
    uint32_t group[3]; /* The running one, which these three and Memory.lds describe. */
    Wave *waves;
    unsigned wave_count;
    Lanes *probe_vectors;
    uint32_t junk;

    VEC(Buffer) messages; /* Of host calls, by id. */
    IdVec idle_messages;
    Buffer unescaped_format;
    Buffer printed;

    uint64_t step_limit;
    amdcc_run_stats stats;
    Timing *timing; /* NULL if nobody asked for the cycles. */
    Buffer trace_line;
    Buffer long_message; /* If set, the whole of a refusal that a job would cut short. */
    bool faulted;
};

static inline uint32_t machine_groups(const Machine *machine, unsigned dimension)
{
    return (machine->grid[dimension] - 1) / machine->block[dimension] + 1;
}

static inline size_t machine_vector_count(const Machine *machine)
{
    return (size_t)machine->vgpr_count + machine->agpr_count;
}

/* Stands for uninitialised state. */
void fill_junk(Machine *machine, void *memory, size_t dwords);

/* Every clock shows this one, which all waves advance. Time is a change that a polling wave may be waiting for. */
static inline uint64_t read_clock(Machine *machine)
{
    machine->memory_changes++;
    return machine->device->clock;
}

static inline bool wave_has(const Wave *wave, ChipTrait trait)
{
    return wave->chip.traits & trait;
}

static inline bool wave_has_bug(const Wave *wave, ChipBug bug)
{
    return wave->chip.bugs & bug;
}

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
