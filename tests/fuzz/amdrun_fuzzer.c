/* A libFuzzer target for all that amdrun reads: code objects, machine code, and what kernels hand to the host.
 *
 * An input's first byte says what it is. All kinds but the first let mutations reach their parser without having to
 * keep a file whole.
 *
 *     0x7f   An ELF file. It is loaded, and its first kernels are launched.
 *     C      A processor's number in ELF's flags, a byte of Options, and a kernel's code.
 *     H      Host calls. Each is a byte for the packet's index, its header, and a lane's payload.
 *     P      Lines of printf's metadata, an empty line, and the records in its buffer. */
#include <stdlib.h>

#include "sim/host/host.h"
#include "sim/sim.h"

enum {
    STEP_LIMIT = 3000,
    WORK_ITEMS = 70,
    MAX_KERNELS = 4,
    MAX_ARGUMENTS = 32,
    BUFFER_SIZE = 1024,
    BARE_BUFFERS = 6,
    BARE_ENTRY = KERNEL_CODE_ALIGNMENT,
    BARE_CODE = BARE_ENTRY + 256, /* A wave with preloaded arguments starts here. */
    ELF_GFX90A = 0x3f,
};

typedef enum Option {
    OPTION_TRACES = 1, /* And ignores hazards. */
    OPTION_TIMED = 2,
    OPTION_WAVE32 = 4,
    OPTION_FEW_REGISTERS = 8, /* A stray index is then likelier to leave them. */
    OPTION_XNACK_AND_ECC = 16,
    OPTION_GENERIC = 32,
    OPTION_WGP_MODE = 64,
    OPTION_FLUSHES = 128,
} Option;

typedef struct Trial {
    Text input;
    Arena arena;
    Device device;
    CodeObject object;
    amdcc_launch launch;
    amdcc_argument arguments[MAX_ARGUMENTS];
} Trial;

/* The start of the host call buffer, as a kernel sees it. */
typedef struct Calls {
    uint64_t headers, payloads, signal, free_stack, ready_stack, index_mask;
} Calls;

typedef struct CallHeader {
    uint64_t next, lanes;
    uint32_t service, control;
} CallHeader;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The documented limits allow more than a fuzzer has time to fill. `user` counts the bytes that are left. */
static void *allocate_within(void *user, size_t size)
{
    size_t *left = user;
    if (size > *left)
        return NULL;
    *left -= size;
    return malloc(size);
}

static void release_to(void *user, void *memory, size_t size)
{
    *(size_t *)user += size;
    free(memory);
}

static void check_line(void *user, const char *line)
{
    (void)user;
    if (strchr(line, '\n'))
        abort();
}

static Machine *prepare(Trial *trial, const Kernel *kernel, unsigned options)
{
    const uint32_t *required = kernel->required_group_size;
    amdcc_launch *launch = &trial->launch;
    *launch = (amdcc_launch){.kernel = kernel->name.bytes,
                             .dimensions = 3,
                             .grid = {WORK_ITEMS, 2, 1},
                             .block = {required[0] ? required[0] : MIN(kernel->max_group_size, (uint32_t)WORK_ITEMS),
                                       MAX(required[1], 1), MAX(required[2], 1)},
                             .arguments = trial->arguments,
                             .stack = BUFFER_SIZE,
                             .step_limit = STEP_LIMIT,
                             .ignore_hazards = options & OPTION_TRACES,
                             .trace = options & OPTION_TRACES ? check_line : NULL};
    vec_foreach (const Parameter, parameter, &kernel->parameters) {
        if (parameter->kind == PARAMETER_HIDDEN || launch->argument_count == MAX_ARGUMENTS)
            continue;
        amdcc_argument_kind kind = parameter->kind == PARAMETER_VALUE ? AMDCC_ARGUMENT_VALUE
                                   : parameter->kind == PARAMETER_LDS ? AMDCC_ARGUMENT_LOCAL
                                                                      : AMDCC_ARGUMENT_BUFFER;
        size_t size = kind == AMDCC_ARGUMENT_VALUE ? parameter->size : BUFFER_SIZE;
        trial->arguments[launch->argument_count++] =
            (amdcc_argument){kind, arena_zeroed(&trial->arena, char, size), size};
    }
    Machine *machine = machine_create(&trial->arena, launch, &trial->object, &trial->device);
    machine_prepare(machine);
    return machine;
}

static void run_kernel(Trial *trial, const Kernel *kernel, unsigned options)
{
    Machine *machine = prepare(trial, kernel, options);
    if (options & OPTION_TIMED)
        timing_create(machine);
    machine_run(machine);
    timing_flush(machine);
}

static void run_file(Trial *trial)
{
    CodeObject *object = &trial->object;
    *object = code_object_load(&trial->arena, (const uint8_t *)trial->input.bytes, trial->input.length, IMAGE_ADDRESS);
    vec_foreach (const ImageSymbol, symbol, &object->symbols) {
        const ImageSymbol *variable = code_object_find_variable(object, text_from(symbol->name));
        if (variable && variable->offset + variable->size > object->image_size)
            abort();
    }
    /* Sections and padding make a file's size a multiple of 8, so bytes after them can pick the options. */
    for (uint32_t i = 0; i < MIN(object->kernels.count, (uint32_t)MAX_KERNELS); i++)
        run_kernel(trial, &object->kernels.items[i], trial->input.length % 4);
}

/* s[0:3] is the scratch resource, and the pairs of SGPRs after it point to buffers. */
static KernelDescriptor bare_descriptor(unsigned options)
{
    bool is_wave32 = options & OPTION_WAVE32, has_few = options & OPTION_FEW_REGISTERS;
    uint32_t vgpr_blocks = has_few ? 7 : is_wave32 ? 31 : 63;
    return (KernelDescriptor){
        .group_segment_fixed_size = BUFFER_SIZE,
        .private_segment_fixed_size = BUFFER_SIZE,
        .entry_offset = BARE_ENTRY,
        .rsrc3 = vgpr_blocks << RSRC3_ACCUM_OFFSET,
        .rsrc1 = vgpr_blocks << RSRC1_VGPR_BLOCKS | (has_few ? 11U : 13U) << RSRC1_SGPR_BLOCKS |
                 (options & OPTION_FLUSHES ? 0U : 1 << RSRC1_IEEE_MODE | 15 << RSRC1_DENORM_32) |
                 (options & OPTION_WGP_MODE ? 1U << RSRC1_WGP_MODE : 0),
        .rsrc2 = 1 << RSRC2_PRIVATE_SEGMENT | (4 + 2 * BARE_BUFFERS) << RSRC2_USER_SGPRS,
        .properties = (uint16_t)(1 << INPUT_PRIVATE_SEGMENT_BUFFER | is_wave32 << PROPERTY_WAVE32),
        .kernarg_preload = 2 * BARE_BUFFERS,
    };
}

/* Makes the trial's code object, of one kernel. */
static const Kernel *wrap_code(Trial *trial, uint32_t processor, unsigned options, Text code)
{
    Arena *arena = &trial->arena;
    uint32_t size = BARE_CODE + code.length;
    CodeObject *object = &trial->object;
    *object = (CodeObject){.arena = arena,
                           .elf_flags = processor | (options & OPTION_XNACK_AND_ECC ? 0x500 : 0) |
                                        (options & OPTION_GENERIC ? 1 << 24 : 0),
                           .image = arena_zeroed(arena, uint8_t, size),
                           .image_size = size,
                           .code_start = BARE_ENTRY,
                           .code_end = size,
                           .writable_start = size};
    KernelDescriptor descriptor = bare_descriptor(options);
    memcpy(object->image, &descriptor, sizeof descriptor);
    memcpy(object->image + BARE_CODE, code.bytes, code.length);
    Kernel kernel = {.name = TEXT("k"),
                     .symbol = TEXT("k.kd"),
                     .explicit_count = BARE_BUFFERS,
                     .kernarg_size = BARE_BUFFERS * sizeof(uint64_t),
                     .max_group_size = MAX_GROUP_SIZE,
                     .wave_size = options & OPTION_WAVE32 ? 32 : 64};
    for (uint32_t at = 0; at < kernel.kernarg_size; at += sizeof(uint64_t))
        vec_push(arena, &kernel.parameters, (Parameter){PARAMETER_BUFFER, .offset = at, .size = sizeof(uint64_t)});
    vec_push(arena, &object->kernels, kernel);
    vec_push(arena, &object->symbols, (ImageSymbol){.name = kernel.symbol.bytes});
    return object->kernels.items;
}

static void run_code(Trial *trial, Text input)
{
    uint32_t processor = (uint32_t)take_integer(&input, 1), options = (uint32_t)take_integer(&input, 1);
    run_kernel(trial, wrap_code(trial, processor, options, input), options);
}

/* A wave for the fuzzer to play the part of. */
static Wave idle_wave(Trial *trial)
{
    return (Wave){.machine = prepare(trial, wrap_code(trial, ELF_GFX90A, 0, TEXT("")), 0)};
}

static void store(Wave *wave, uint64_t address, Text bytes)
{
    if (bytes.length)
        memcpy(global_bytes(wave, 0, address, bytes.length, true), bytes.bytes, bytes.length);
}

static void call_host(Trial *trial, Text input)
{
    const size_t payload_size = 64, last_lane = MAX_LANES - 1;
    Wave wave = idle_wave(trial);
    Calls *calls = (Calls *)global_bytes(&wave, 0, hostcall_buffer_address(wave.machine), sizeof *calls, true);
    while (input.length) {
        calls->ready_stack = take_integer(&input, 1);
        uint64_t index = calls->ready_stack & calls->index_mask;
        CallHeader header = {0};
        Text given = take_bytes(&input, sizeof header), payload = take_bytes(&input, payload_size);
        memcpy(&header, given.bytes, given.length);
        header.lanes &= 1 | UINT64_C(1) << last_lane; /* More would only take time. */
        store(&wave, calls->headers + index * sizeof header, (Text){(const char *)&header, sizeof header});
        lane_foreach (lane, header.lanes)
            store(&wave, calls->payloads + (index * MAX_LANES + lane) * payload_size, payload);
        hostcall_serve(&wave);
    }
}

static Text take_line(Text *text)
{
    const char *end = memchr(text->bytes, '\n', text->length);
    Text line = take_bytes(text, end ? (uint64_t)(end - text->bytes) : text->length);
    take_bytes(text, 1);
    return line;
}

static void print_records(Trial *trial, Text input)
{
    Wave wave = idle_wave(trial);
    /* Each line is copied, so that a read beyond it shows. */
    for (Text line; (line = take_line(&input)).length;)
        vec_push(&trial->arena, &trial->object.printf_formats,
                 (Text){arena_copy(&trial->arena, line.bytes, line.length), line.length});
    uint64_t address = printf_buffer_address(wave.machine);
    store(&wave, address, (Text){(const char *)&input.length, sizeof input.length});
    store(&wave, address + 2 * sizeof(uint32_t), input);
    printf_buffer_drain(wave.machine);
}

static void run_trial(Job *job, void *data)
{
    Trial *trial = data;
    trial->arena.job = job;
    Text rest = trial->input;
    uint64_t kind = take_integer(&rest, 1);
    if (kind == 'C')
        run_code(trial, rest);
    else if (kind == 'H')
        call_host(trial, rest);
    else if (kind == 'P')
        print_records(trial, rest);
    else
        run_file(trial);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    /* The job keeps its memory between inputs, since a sanitizer is slow to give it. */
    static size_t job_room = 32 << 20, device_room = 8 << 20;
    static Job job = {.allocator = {allocate_within, release_to, &job_room}};
    Trial trial = {.input = {(const char *)bytes, (uint32_t)size},
                   .device.allocator = {allocate_within, release_to, &device_room}};
    JobStatus status = job_run(&job, run_trial, &trial);
    if (status == JOB_INTERNAL_ERROR || status == JOB_MISUSE)
        abort();
    device_reset(&trial.device);
    (status == JOB_OUT_OF_MEMORY ? job_free : job_recycle)(&job);
    return 0;
}
