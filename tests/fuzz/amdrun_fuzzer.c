/* A libFuzzer target for amdrun's loader, decoder and executors.
 *
 * An input that starts as an ELF file does is loaded, and each of its kernels is launched. Any other is the code of a
 * kernel, after one byte that picks the processor: mutations then reach instructions without having to keep a file
 * whole. */
#include <stdlib.h>

#include "sim/sim.h"

enum {
    STEP_LIMIT = 2000,
    MAX_ARGUMENTS = 32,
    BUFFER_SIZE = 1024,
    MEMORY_LIMIT = 1 << 26,
    CODE_OFFSET = KERNEL_CODE_ALIGNMENT,
};

typedef struct Input {
    const uint8_t *bytes;
    size_t size;
} Input;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The documented limits allow more than a fuzzer has time to fill. */
static void *allocate_modestly(void *user, size_t size)
{
    (void)user;
    return size < MEMORY_LIMIT ? malloc(size) : NULL;
}

static void ignore_line(void *user, const char *line)
{
    (void)user, (void)line;
}

static void launch(Arena *arena, const CodeObject *object, const Kernel *kernel, bool traces)
{
    amdcc_argument arguments[MAX_ARGUMENTS];
    char *name = arena_zeroed(arena, char, kernel->name.length + 1);
    memcpy(name, kernel->name.bytes, kernel->name.length);
    amdcc_launch request = {.kernel = name,
                            .dimensions = 1,
                            .grid = {70},
                            .block = {70},
                            .arguments = arguments,
                            .step_limit = STEP_LIMIT,
                            .ignore_hazards = traces,
                            .trace = traces ? ignore_line : NULL};
    vec_foreach (const Parameter, parameter, &kernel->parameters) {
        if (parameter->kind == PARAMETER_HIDDEN || request.argument_count == MAX_ARGUMENTS)
            continue;
        bool is_value = parameter->kind == PARAMETER_VALUE;
        size_t size = is_value ? parameter->size : BUFFER_SIZE;
        amdcc_argument_kind kind = parameter->kind == PARAMETER_LDS ? AMDCC_ARGUMENT_LOCAL : AMDCC_ARGUMENT_BUFFER;
        arguments[request.argument_count++] =
            (amdcc_argument){is_value ? AMDCC_ARGUMENT_VALUE : kind, arena_zeroed(arena, char, size), size};
    }
    Machine *machine = arena_zeroed(arena, Machine, 1);
    machine->arena = arena;
    machine->launch = &request;
    machine->object = object;
    machine_prepare(machine);
    machine_run(machine);
}

static void run_file(Job *job, void *data)
{
    const Input *input = data;
    Arena arena = {.job = job};
    CodeObject object = code_object_load(&arena, input->bytes, input->size, IMAGE_ADDRESS);
    for (uint32_t i = 0; i < MIN(object.kernels.count, 4U); i++)
        launch(&arena, &object, &object.kernels.items[i], input->size % 2);
}

static void run_code(Job *job, void *data)
{
    static const char *const processors[] = {"gfx700", "gfx803",  "gfx906",  "gfx908",  "gfx90a",
                                             "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1150"};
    const Input *input = data;
    Target target;
    Text culprit;
    unsigned choice = input->bytes[0];
    target_init(&target, text_from(processors[choice / 4 % COUNT_OF(processors)]),
                choice & 1 ? TEXT("+wavefrontsize64") : TEXT(""), OS_AMDHSA, &culprit);

    /* With few registers, a stray index is likelier to leave them. With all, any instruction gets to run. */
    bool has_few_registers = choice / 4 / COUNT_OF(processors) % 2;
    uint32_t vgprs = has_few_registers ? 64 : target.vgpr_count;
    uint32_t vgpr_blocks = (target.has_unified_agprs ? 2 * vgprs : vgprs) / target.vgpr_encoding_granule - 1;
    KernelDescriptor descriptor = {
        .group_segment_fixed_size = BUFFER_SIZE,
        .private_segment_fixed_size = BUFFER_SIZE,
        .entry_offset = CODE_OFFSET,
        .rsrc3 = (vgprs / 4 - 1) << RSRC3_ACCUM_OFFSET,
        .rsrc1 =
            vgpr_blocks << RSRC1_VGPR_BLOCKS | 13 << RSRC1_SGPR_BLOCKS | 1 << RSRC1_IEEE_MODE | 15 << RSRC1_DENORM_32,
        .rsrc2 = 1 << RSRC2_PRIVATE_SEGMENT | 16 << RSRC2_USER_SGPRS,
        .properties = (uint16_t)(1 << INPUT_PRIVATE_SEGMENT_BUFFER | 1 << INPUT_DISPATCH_PTR |
                                 (target.wave_size == 32) << PROPERTY_WAVE32),
    };
    Arena arena = {.job = job};
    uint32_t size = CODE_OFFSET + (uint32_t)input->size - 1;
    CodeObject object = {.arena = &arena,
                         .elf_flags = target_elf_flags(&target),
                         .image = arena_alloc(&arena, size),
                         .image_size = size,
                         .code_start = CODE_OFFSET,
                         .code_end = size,
                         .writable_start = size};
    memcpy(object.image, &descriptor, sizeof descriptor);
    memcpy(object.image + CODE_OFFSET, input->bytes + 1, input->size - 1);
    Kernel kernel = {
        .name = TEXT("k"), .symbol = TEXT("k.kd"), .max_group_size = MAX_GROUP_SIZE, .wave_size = target.wave_size};
    vec_push(&arena, &object.kernels, kernel);
    vec_push(&arena, &object.symbols, (ImageSymbol){.name = kernel.symbol.bytes});
    launch(&arena, &object, &kernel, choice & 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    Job job = {.allocator = libc_allocator()};
    job.allocator.allocate = allocate_modestly;
    if (job_run(&job, data[0] == 0x7f ? run_file : run_code, &(Input){data, size}) == JOB_INTERNAL_ERROR)
        abort();
    job_free(&job);
    return 0;
}
