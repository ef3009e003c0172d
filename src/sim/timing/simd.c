/* Replays traces on one SIMD. Each wave issues in order. Of the waves that could issue soonest, the one with the
 * highest priority goes, and then the oldest. */
#include "sim/timing/trace.h"

enum {
    PENDING_DEPTH = 64,
    PRIORITIES = 4,
    AGE_BITS = 32,
};

#define NEVER UINT64_MAX

typedef struct Pending {
    uint32_t issued;
    uint64_t finish[PENDING_DEPTH]; /* Of the latest operations on a counter, by number. */
} Pending;

typedef struct Resident {
    const Event *next, *end;
    uint64_t ready;   /* When the next step could issue if its pipes were free. NEVER at a barrier and at the end. */
    uint64_t rank;    /* The lowest wins: the priority, reversed, above the age. */
    uint8_t pipes[2]; /* The next step's. */
    bool is_at_barrier;
    Pending pending[TIMED_COUNTERS];
    uint64_t written[REG_COUNT]; /* When each register's latest arithmetic result is ready. */
} Resident;

struct Simd {
    Resident *residents; /* `share_waves` for each place. */
    unsigned places, share_waves;
    const Share *shares;
    unsigned share_count, started;
    uint64_t pipe_free[PIPE_COUNT];
    uint64_t queue_free[PIPE_COUNT]; /* Memory operations queue behind their pipe, without holding up the wave. */
    Elapsed elapsed;
};

Simd *simd_create(Arena *arena, unsigned places, unsigned share_waves)
{
    Simd *simd = arena_zeroed(arena, Simd, 1);
    simd->residents = arena_array(arena, Resident, (size_t)places * share_waves);
    simd->places = places;
    simd->share_waves = share_waves;
    return simd;
}

/* Passes the waits, and finds when the next step has its operands. */
static void advance(Resident *wave, uint64_t time)
{
    for (; wave->next != wave->end && !wave->next->step; wave->next++) {
        const Pending *pending = &wave->pending[trailing_zeros(wave->next->counters)];
        if (pending->issued > wave->next->count)
            time = MAX(time, pending->finish[(pending->issued - wave->next->count) % PENDING_DEPTH]);
    }
    wave->ready = NEVER;
    if (wave->next == wave->end)
        return;
    const Step *step = wave->next->step;
    for (unsigned i = 0; i < step->read_count; i++)
        span_foreach (reg, step->reads[i])
            time = MAX(time, wave->written[reg]);
    wave->ready = time;
    memcpy(wave->pipes, step->cost.pipes, sizeof wave->pipes);
}

static void set_priority(Resident *wave, unsigned priority)
{
    wave->rank = (uint64_t)(PRIORITIES - 1 - priority % PRIORITIES) << AGE_BITS | (uint32_t)wave->rank;
}

static void start_share(Simd *simd, Resident *waves, uint64_t time)
{
    const Share *share = &simd->shares[simd->started++ % simd->share_count];
    for (size_t i = 0; i < share->waves; i++) {
        const Trace *trace = &share->traces[i * SIMDS_PER_GROUP];
        if (!trace->count)
            continue;
        waves[i] = (Resident){.next = trace->items, .end = trace->items + trace->count, .rank = simd->started};
        set_priority(&waves[i], 0);
        advance(&waves[i], time);
    }
}

/* Once no wave of a place can go on, either they leave their barrier or the next share starts. */
static void settle_place(Simd *simd, Resident *waves, uint64_t time)
{
    for (;;) {
        bool has_barrier = false;
        for (unsigned i = 0; i < simd->share_waves; i++) {
            if (waves[i].ready != NEVER)
                return;
            has_barrier |= waves[i].is_at_barrier;
        }
        if (!has_barrier)
            break;
        for (unsigned i = 0; i < simd->share_waves; i++) {
            if (waves[i].is_at_barrier)
                advance(&waves[i], time);
            waves[i].is_at_barrier = false;
        }
    }
    start_share(simd, waves, time);
}

static void start_transfer(Simd *simd, Resident *wave, const Event *event, uint64_t time)
{
    const Cost *cost = &event->step->cost;
    if (event->transfer) {
        uint64_t *queue = &simd->queue_free[cost->pipes[0]];
        time = *queue = MAX(*queue, time) + event->transfer;
    }
    for (unsigned rest = event->counters; rest; rest &= rest - 1) {
        Pending *pending = &wave->pending[trailing_zeros(rest)];
        uint64_t previous = pending->finish[pending->issued++ % PENDING_DEPTH];
        pending->finish[pending->issued % PENDING_DEPTH] = MAX(previous, time + cost->latency);
    }
}

static void issue(Simd *simd, Resident *wave, uint64_t time)
{
    const Event *event = wave->next++;
    const Step *step = event->step;
    const Cost *cost = &step->cost;
    for (unsigned i = 0; i < COUNT_OF(cost->pipes); i++)
        if (cost->pipes[i] != PIPE_NONE)
            simd->pipe_free[cost->pipes[i]] = time + cost->busy[i];
    simd->elapsed.steps++;
    simd->elapsed.idle_cycles += MAX(time, simd->elapsed.cycles) - simd->elapsed.cycles;
    simd->elapsed.cycles = MAX(simd->elapsed.cycles, time + MAX(cost->hold, MAX(cost->busy[0], cost->busy[1])));

    if (event->counters)
        start_transfer(simd, wave, event, time);
    else
        for (unsigned i = 0; i < step->write_count; i++)
            span_foreach (reg, step->writes[i])
                wave->written[reg] = time + cost->latency;

    if (step_opcode(step) == OP_S_SETPRIO)
        set_priority(wave, step_immediate(step));
    wave->is_at_barrier = step_opcode(step) == OP_S_BARRIER || step_opcode(step) == OP_S_BARRIER_WAIT;
    if (wave->is_at_barrier)
        wave->ready = NEVER;
    else
        advance(wave, time + cost->hold);
    if (wave->ready == NEVER) {
        size_t place = (size_t)(wave - simd->residents) / simd->share_waves;
        settle_place(simd, &simd->residents[place * simd->share_waves], time + cost->hold);
    }
}

void simd_start(Simd *simd, const Share *shares, unsigned share_count)
{
    *simd = (Simd){simd->residents, simd->places, simd->share_waves, shares, .share_count = share_count};
    Resident *end = simd->residents + (size_t)simd->places * simd->share_waves;
    for (Resident *wave = simd->residents; wave != end; wave++)
        *wave = (Resident){.ready = NEVER};
    for (Resident *waves = simd->residents; waves != end; waves += simd->share_waves)
        start_share(simd, waves, 0);
}

Elapsed simd_run(Simd *simd, unsigned shares)
{
    const Resident *end = simd->residents + (size_t)simd->places * simd->share_waves;
    Elapsed before = simd->elapsed;
    for (unsigned last = simd->started + shares; simd->started < last;) {
        Resident *best = simd->residents;
        uint64_t soonest = NEVER;
        for (Resident *wave = best; wave != end; wave++) {
            uint64_t time = MAX(wave->ready, MAX(simd->pipe_free[wave->pipes[0]], simd->pipe_free[wave->pipes[1]]));
            if (time < soonest || (time == soonest && wave->rank < best->rank)) {
                best = wave;
                soonest = time;
            }
        }
        issue(simd, best, soonest);
    }
    return (Elapsed){simd->elapsed.cycles - before.cycles, simd->elapsed.idle_cycles - before.idle_cycles,
                     simd->elapsed.steps - before.steps};
}
