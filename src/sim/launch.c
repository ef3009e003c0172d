/* What a runtime does before a dispatch: it checks the call, reads the descriptor, and fills the kernel arguments and
 * the dispatch packet. Only the descriptor and the metadata are consulted. */
#include "sim/host/host.h"
#include "sim/sim.h"

enum {
    DEFAULT_STACK = 16 << 10,
    DEFAULT_STEP_LIMIT = 1000000000,
    MAX_SCRATCH_SIZE = 1 << 20,
    LDS_ARGUMENT_ALIGNMENT = 16,
    KERNARG_PADDING = 64,
    KERNEL_DISPATCH_PACKET = 2,
    /* amd_queue_t, where code objects before version 5 find the apertures. */
    QUEUE_SHARED_APERTURE = 0x40,
    QUEUE_PRIVATE_APERTURE = 0x44,
    QUEUE_SIZE = 256,
    MAX_ARGUMENTS = 2042,
    XNACK_FLAGS = 8,
    SRAMECC_FLAGS = 10,
};

#define refuse(machine, ...) job_fail((machine)->arena->job, NO_PLACE, __VA_ARGS__)

static void put(uint8_t *bytes, size_t offset, uint64_t value, size_t size)
{
    memcpy(bytes + offset, &value, MIN(size, sizeof value));
}

static _Noreturn void refuse_name(Machine *machine)
{
    Buffer *text = &machine->long_message;
    const CodeObject *object = machine->object;
    buffer_format(text, "the code object has no kernel named '%s'; it has%s", machine->launch->kernel,
                  object->kernels.count ? ":" : " none");
    vec_foreach (const Kernel, kernel, &object->kernels)
        buffer_format(text, "\n  %.*s", TEXT_ARGS(kernel->name));
    buffer_char(text, '\0');
    refuse(machine, "%s", text->bytes);
}

static void find_kernel(Machine *machine)
{
    const CodeObject *object = machine->object;
    const Kernel *kernel = machine->kernel = code_object_find_kernel(object, text_from(machine->launch->kernel));
    if (!kernel)
        refuse_name(machine);
    const ImageSymbol *symbol = code_object_find_symbol(object, kernel->symbol);
    if (!symbol || symbol->offset > object->image_size ||
        object->image_size - symbol->offset < sizeof machine->descriptor)
        refuse(machine, "the descriptor '%.*s' is missing", TEXT_ARGS(kernel->symbol));
    memcpy(&machine->descriptor, object->image + symbol->offset, sizeof machine->descriptor);

    uint64_t entry = symbol->offset + (uint64_t)machine->descriptor.entry_offset;
    if (entry < object->code_start || entry >= object->code_end)
        refuse(machine, "the kernel's entry point lies outside the code");
    if (entry % KERNEL_CODE_ALIGNMENT || symbol->offset % KERNEL_DESCRIPTOR_ALIGNMENT)
        refuse(machine, "the kernel's code or descriptor is misaligned");
    machine->entry = (uint32_t)entry;
}

/* xnack and sramecc each have two of the ELF header's flags: unsupported, any, off or on. */
static bool may_be_on(uint32_t elf_flags, unsigned first_bit)
{
    return elf_flags >> first_bit & 1;
}

static void identify_processor(Machine *machine)
{
    uint32_t flags = machine->object->elf_flags;
    unsigned wave_size = machine->descriptor.properties >> PROPERTY_WAVE32 & 1 ? 32 : 64;
    if (target_from_elf_flags(&machine->target, flags, wave_size))
        machine->chip = chip_find(machine->target.name);
    bool is_simd32 = machine->chip && (machine->chip->traits & CHIP_SIMD32);
    if (!machine->chip || (wave_size == 32 && !is_simd32))
        refuse(machine, "the processor (ELF flags 0x%x) is unknown, or has no wave%u", flags, wave_size);
    if (machine->kernel->wave_size != wave_size)
        refuse(machine, "the descriptor and the metadata disagree about the wave size");
    machine->may_replay = may_be_on(flags, XNACK_FLAGS);
    machine->may_use_ecc = may_be_on(flags, SRAMECC_FLAGS);
    machine->spans_units = is_simd32 && (machine->descriptor.rsrc1 >> RSRC1_WGP_MODE & 1);
}

static void count_registers(Machine *machine)
{
    const Chip *chip = machine->chip;
    const KernelDescriptor *descriptor = &machine->descriptor;
    unsigned block = chip->limits->vgpr_block * MAX_LANES / machine->kernel->wave_size;
    unsigned total = ((descriptor->rsrc1 >> RSRC1_VGPR_BLOCKS & 63) + 1) * block;
    machine->vgpr_count = total;
    machine->agpr_count = chip->traits & CHIP_AGPRS ? total : 0;
    if (chip->traits & CHIP_UNIFIED_AGPRS) {
        machine->vgpr_count = ((descriptor->rsrc3 >> RSRC3_ACCUM_OFFSET & 63) + 1) * 4;
        if (machine->vgpr_count > total)
            refuse(machine, "the descriptor's accum_offset exceeds its VGPR count");
        machine->agpr_count = total - machine->vgpr_count;
    }
    if (machine->vgpr_count > CHIP_VGPRS)
        refuse(machine, "the descriptor asks for %u VGPRs", machine->vgpr_count);
    unsigned sgpr_blocks = descriptor->rsrc1 >> RSRC1_SGPR_BLOCKS & 15;
    machine->sgpr_count = chip->limits->special_sgprs ? (sgpr_blocks + 1) * 8 : SCALAR_REGS;
    if ((chip->bugs & BUG_FIXED_SGPR_COUNT) && machine->sgpr_count != CHIP_FIXED_SGPRS)
        refuse(machine, "this target needs exactly %d SGPRs, and the descriptor has %u", CHIP_FIXED_SGPRS,
               machine->sgpr_count);
}

static void check_shape(Machine *machine)
{
    const amdcc_launch *launch = machine->launch;
    const Kernel *kernel = machine->kernel;
    uint64_t group_size = 1;
    for (unsigned i = 0; i < 3; i++) {
        machine->grid[i] = i < launch->dimensions ? launch->grid[i] : 1;
        machine->block[i] = i < launch->dimensions ? launch->block[i] : 1;
        if (!machine->grid[i] || !machine->block[i] || machine->block[i] > MAX_GROUP_SIZE)
            refuse(machine, "the grid must be at least 1, and the block 1 to %d, in each dimension", MAX_GROUP_SIZE);
        const uint32_t *required = kernel->required_group_size;
        if (required[i] && required[i] != machine->block[i])
            refuse(machine, "the kernel requires a block of %u,%u,%u", required[0], required[1], required[2]);
        group_size *= machine->block[i];
    }
    uint32_t most = MIN(kernel->max_group_size, (uint32_t)MAX_GROUP_SIZE);
    if (group_size > most)
        refuse(machine, "the block has %u work-items, and the kernel allows %u", (unsigned)group_size, most);
}

static uint32_t allocate_lds(Machine *machine, uint64_t size, uint32_t alignment)
{
    uint64_t address = round_up64(machine->memory.lds_size, alignment);
    uint32_t limit = machine->chip->limits->lds_size;
    if (size > limit || address + size > limit)
        refuse(machine, "the launch needs more than the %u bytes of LDS", limit);
    machine->memory.lds_size = (uint32_t)(address + size);
    return (uint32_t)address;
}

static void pass_argument(Machine *machine, uint8_t *kernarg, const Parameter *parameter, unsigned index)
{
    const amdcc_argument *argument = &machine->launch->arguments[index];
    bool is_lds = parameter->kind == PARAMETER_LDS;
    if (argument->kind != AMDCC_ARGUMENT_NULL && is_lds != (argument->kind == AMDCC_ARGUMENT_LOCAL))
        refuse(machine, "argument %u is %s pointer to LDS", index, is_lds ? "a" : "not a");
    uint64_t pointer = 0;
    switch (argument->kind) {
    case AMDCC_ARGUMENT_VALUE:
        if (argument->size != parameter->size)
            refuse(machine, "argument %u takes %u bytes, not %zu", index, parameter->size, argument->size);
        if (argument->size)
            memcpy(kernarg + parameter->offset, argument->bytes, argument->size);
        return;
    case AMDCC_ARGUMENT_LOCAL:
        pointer = allocate_lds(machine, argument->size, MAX(parameter->pointee_alignment, LDS_ARGUMENT_ALIGNMENT));
        break;
    case AMDCC_ARGUMENT_BUFFER:
        if (argument->size > MAX_BUFFER_SIZE)
            refuse(machine, "argument %u exceeds 4 GiB", index);
        pointer = memory_map(&machine->memory, SLOT_FIRST_ARGUMENT + index, argument->bytes, argument->size, true);
        break;
    case AMDCC_ARGUMENT_NULL:
        break;
    }
    if (!is_lds && parameter->size != sizeof pointer)
        refuse(machine, "argument %u takes %u bytes, not a pointer", index, parameter->size);
    put(kernarg, parameter->offset, pointer, parameter->size);
}

/* Whether `kind` is `prefix` and then x, y or z. */
static bool names_dimension(Text kind, Text prefix, unsigned *dimension)
{
    *dimension = (unsigned)(kind.bytes[kind.length - 1] - 'x');
    return kind.length == prefix.length + 1 && text_starts_with(kind, prefix) && *dimension < 3;
}

/* What ROCm's runtime gives a cooperative launch on one device. */
typedef struct GridRecord {
    uint64_t shared_barrier_address;
    uint32_t grid_id, grid_count;
    uint64_t earlier_work_items, all_work_items;
    uint32_t barrier[2];
    uint32_t groups, padding;
    uint32_t shared_barrier[2];
} GridRecord;

static uint32_t count_groups(const Machine *machine)
{
    return machine_groups(machine, 0) * machine_groups(machine, 1) * machine_groups(machine, 2);
}

static uint64_t grid_record_address(Machine *machine)
{
    GridRecord *record = arena_array(machine->arena, GridRecord, 1);
    uint64_t address = memory_map(&machine->memory, SLOT_GRID, record, sizeof *record, true);
    *record = (GridRecord){.shared_barrier_address = address + offsetof(GridRecord, shared_barrier),
                           .grid_count = 1,
                           .all_work_items = (uint64_t)machine->grid[0] * machine->grid[1] * machine->grid[2],
                           .groups = count_groups(machine)};
    machine->is_cooperative = true;
    return address;
}

static uint64_t hidden_value(Machine *machine, Text kind)
{
    unsigned i;
    if (names_dimension(kind, TEXT("hidden_block_count_"), &i))
        return machine->grid[i] / machine->block[i];
    if (names_dimension(kind, TEXT("hidden_group_size_"), &i))
        return machine->block[i];
    if (names_dimension(kind, TEXT("hidden_remainder_"), &i))
        return machine->grid[i] % machine->block[i];
    if (text_equals(kind, TEXT("hidden_grid_dims")))
        return machine->launch->dimensions;
    if (text_equals(kind, TEXT("hidden_dynamic_lds_size")))
        return machine->memory.lds_size - machine->descriptor.group_segment_fixed_size;
    if (text_equals(kind, TEXT("hidden_private_base")))
        return PRIVATE_APERTURE;
    if (text_equals(kind, TEXT("hidden_shared_base")))
        return SHARED_APERTURE;
    if (text_equals(kind, TEXT("hidden_queue_ptr")))
        return machine->memory.regions[SLOT_QUEUE].address;
    if (text_equals(kind, TEXT("hidden_printf_buffer")))
        return printf_buffer_address(machine);
    if (text_equals(kind, TEXT("hidden_hostcall_buffer")))
        return hostcall_buffer_address(machine);
    if (text_equals(kind, TEXT("hidden_heap_v1")))
        return heap_address(machine);
    if (text_equals(kind, TEXT("hidden_multigrid_sync_arg")))
        return grid_record_address(machine);
    return 0;
}

static void pass_arguments(Machine *machine)
{
    const Kernel *kernel = machine->kernel;
    uint32_t size = round_up(kernel->kernarg_size, KERNARG_PADDING);
    uint8_t *kernarg = arena_alloc(machine->arena, size);
    fill_junk(machine, kernarg, size / 4);
    memory_map(&machine->memory, SLOT_KERNARG, kernarg, size, false);

    unsigned index = 0;
    vec_foreach (const Parameter, parameter, &kernel->parameters)
        if (parameter->kind != PARAMETER_HIDDEN)
            pass_argument(machine, kernarg, parameter, index++);
    vec_foreach (const Parameter, parameter, &kernel->parameters)
        if (parameter->kind == PARAMETER_HIDDEN)
            put(kernarg, parameter->offset, hidden_value(machine, parameter->value_kind), parameter->size);
}

static void create_address_space(Machine *machine)
{
    unsigned count = machine->kernel->explicit_count;
    if (count != machine->launch->argument_count)
        refuse(machine, "the kernel takes %u argument%s, not %zu", count, count == 1 ? "" : "s",
               machine->launch->argument_count);
    if (count > MAX_ARGUMENTS)
        refuse(machine, "the kernel has more than %d arguments", MAX_ARGUMENTS);

    Memory *memory = &machine->memory;
    const CodeObject *object = machine->object;
    memory->region_count = SLOT_FIRST_ARGUMENT + count;
    memory->regions = arena_zeroed(machine->arena, Region, memory->region_count);
    memory->regions[SLOT_IMAGE] = (Region){IMAGE_ADDRESS, object->image_size, object->writable_start, object->image};

    uint8_t *queue = arena_zeroed(machine->arena, uint8_t, QUEUE_SIZE);
    put(queue, QUEUE_SHARED_APERTURE, SHARED_APERTURE, 4);
    put(queue, QUEUE_PRIVATE_APERTURE, PRIVATE_APERTURE, 4);
    memory_map(memory, SLOT_QUEUE, queue, QUEUE_SIZE, false);
}

static void size_scratch(Machine *machine)
{
    uint64_t size = machine->descriptor.private_segment_fixed_size;
    if (machine->descriptor.properties >> PROPERTY_DYNAMIC_STACK & 1)
        size += machine->launch->stack ? machine->launch->stack : DEFAULT_STACK;
    if (size > MAX_SCRATCH_SIZE)
        refuse(machine, "the launch needs more than %d bytes of scratch for each lane", MAX_SCRATCH_SIZE);
    if (machine->descriptor.rsrc2 >> RSRC2_PRIVATE_SEGMENT & 1)
        machine->memory.scratch_size = round_up((uint32_t)size, 4);
}

static void write_packet(Machine *machine)
{
    Memory *memory = &machine->memory;
    uint8_t *packet = arena_zeroed(machine->arena, uint8_t, DISPATCH_PACKET_SIZE);
    put(packet, 0, KERNEL_DISPATCH_PACKET, 2);
    put(packet, DISPATCH_SETUP, machine->launch->dimensions, 2);
    for (size_t i = 0; i < 3; i++) {
        put(packet, DISPATCH_GROUP_SIZE + 2 * i, machine->block[i], 2);
        put(packet, DISPATCH_GRID_SIZE + 4 * i, machine->grid[i], 4);
    }
    put(packet, DISPATCH_PRIVATE_SIZE, memory->scratch_size, 4);
    put(packet, DISPATCH_LDS_SIZE, memory->lds_size, 4);
    put(packet, DISPATCH_KERNEL_OBJECT, IMAGE_ADDRESS + machine->entry - (uint64_t)machine->descriptor.entry_offset, 8);
    put(packet, DISPATCH_KERNARG, memory->regions[SLOT_KERNARG].address, 8);
    memory_map(memory, SLOT_PACKET, packet, DISPATCH_PACKET_SIZE, false);
}

Machine *machine_create(Arena *arena, const amdcc_launch *launch, const CodeObject *object, Device *device)
{
    Machine *machine = arena_array(arena, Machine, 1);
    *machine = (Machine){.arena = arena,
                         .launch = launch,
                         .object = object,
                         .device = device,
                         .junk = launch->seed,
                         .unescaped_format.arena = arena,
                         .printed.arena = arena,
                         .step_limit = launch->step_limit ? launch->step_limit : DEFAULT_STEP_LIMIT,
                         .trace_line.arena = arena,
                         .long_message.arena = arena};
    return machine;
}

void machine_prepare(Machine *machine)
{
    find_kernel(machine);
    identify_processor(machine);
    count_registers(machine);
    check_shape(machine);
    create_address_space(machine);
    allocate_lds(machine, (uint64_t)machine->descriptor.group_segment_fixed_size + machine->launch->dynamic_lds, 1);
    pass_arguments(machine);
    size_scratch(machine);
    write_packet(machine);

    machine->memory.lds_size = round_up(machine->memory.lds_size, 4);
    /* The runtime sets up the first resource as the grid's barrier. */
    machine->sync_resources[0] = (SyncResource){.is_set = true, .counter = count_groups(machine) - 1};
    uint32_t code_words = divide_up(machine->object->code_end - machine->object->code_start, 4);
    machine->steps = arena_zeroed(machine->arena, const Step *, code_words);
}
