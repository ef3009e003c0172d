/* The public interface. A loaded code object and a launch each have a job, so a launch's memory is reused by the next
 * while the object stays. */
#include "sim/sim.h"
#include "support/half.h"

struct amdcc_runner {
    Job load_job;
    Job launch_job;
    Arena load_arena;
    Arena launch_arena;
    CodeObject object; /* Its arena is NULL if none is loaded. */
    Device device;
    Output output;
    Machine *machine;
    const char *message;
};

typedef struct LoadRequest {
    amdcc_runner *runner;
    const void *bytes;
    size_t size;
} LoadRequest;

typedef struct LaunchRequest {
    amdcc_runner *runner;
    const amdcc_launch *launch;
    bool is_timed;
} LaunchRequest;

amdcc_runner *amdcc_runner_create(const amdcc_allocator *allocator)
{
    Allocator hook =
        allocator ? (Allocator){allocator->allocate, allocator->release, allocator->user} : libc_allocator();
    amdcc_runner *runner = hook.allocate && hook.release ? hook.allocate(hook.user, sizeof *runner) : NULL;
    if (runner)
        *runner = (amdcc_runner){
            .load_job.allocator = hook, .launch_job.allocator = hook, .device.allocator = hook, .message = ""};
    return runner;
}

void amdcc_runner_destroy(amdcc_runner *runner)
{
    if (!runner)
        return;
    Allocator hook = runner->load_job.allocator;
    device_reset(&runner->device);
    job_free(&runner->load_job);
    job_free(&runner->launch_job);
    hook.release(hook.user, runner, sizeof *runner);
}

static amdcc_status run_job(amdcc_runner *runner, Job *job, JobWork work, void *request)
{
    static const amdcc_status statuses[] = {
        [JOB_OK] = AMDCC_OK,
        [JOB_BAD_INPUT] = AMDCC_BAD_INPUT,
        [JOB_OUT_OF_MEMORY] = AMDCC_OUT_OF_MEMORY,
        [JOB_INTERNAL_ERROR] = AMDCC_INTERNAL_ERROR,
        [JOB_MISUSE] = AMDCC_MISUSE,
    };
    job_recycle(job);
    JobStatus status = job_run(job, work, request);
    runner->message = status == JOB_OK ? "" : job->message;
    return statuses[status];
}

static amdcc_status misuse(amdcc_runner *runner, const char *message)
{
    runner->message = message;
    return AMDCC_MISUSE;
}

static void load(Job *job, void *data)
{
    const LoadRequest *request = data;
    Arena *arena = &request->runner->load_arena;
    *arena = (Arena){.job = job};
    const uint8_t *file = arena_copy(arena, request->bytes, request->size);
    request->runner->object = code_object_load(arena, file, request->size, IMAGE_ADDRESS);
}

amdcc_status amdcc_runner_load(amdcc_runner *runner, const void *code_object, size_t size)
{
    runner->object = (CodeObject){0};
    device_reset(&runner->device);
    if (!code_object && size)
        return misuse(runner, "the code object is NULL");
    return run_job(runner, &runner->load_job, load, &(LoadRequest){runner, code_object, size});
}

static const char *launch_problem(const amdcc_runner *runner, const amdcc_launch *launch)
{
    if (!runner->object.arena)
        return "no code object is loaded";
    if (!launch || !launch->kernel)
        return "the launch names no kernel";
    if (launch->dimensions < 1 || launch->dimensions > 3)
        return "a launch has 1 to 3 dimensions";
    if (launch->argument_count && !launch->arguments)
        return "the launch's arguments are NULL";
    for (size_t i = 0; i < launch->argument_count; i++) {
        const amdcc_argument *argument = &launch->arguments[i];
        if ((unsigned)argument->kind > AMDCC_ARGUMENT_NULL)
            return "an argument has an unknown kind";
        bool has_bytes = argument->kind == AMDCC_ARGUMENT_VALUE || argument->kind == AMDCC_ARGUMENT_BUFFER;
        if (has_bytes && argument->size && !argument->bytes)
            return "an argument's bytes are NULL";
    }
    return NULL;
}

static void run(Job *job, void *data)
{
    const LaunchRequest *request = data;
    amdcc_runner *runner = request->runner;
    runner->launch_arena = (Arena){.job = job};
    Machine *machine = runner->machine =
        machine_create(&runner->launch_arena, request->launch, &runner->object, &runner->device);
    machine->output = runner->output;
    machine_prepare(machine);
    if (request->is_timed)
        timing_create(machine);
    machine_run(machine);
}

amdcc_status amdcc_runner_launch(amdcc_runner *runner, const amdcc_launch *launch, amdcc_run_stats *stats)
{
    runner->machine = NULL;
    const char *problem = launch_problem(runner, launch);
    amdcc_status status =
        problem ? misuse(runner, problem)
                : run_job(runner, &runner->launch_job, run, &(LaunchRequest){runner, launch, stats != NULL});
    if (runner->machine)
        timing_flush(runner->machine);
    if (status == AMDCC_BAD_INPUT && runner->machine->long_message.length)
        runner->message = runner->machine->long_message.bytes;
    if (stats)
        *stats = runner->machine ? runner->machine->stats : (amdcc_run_stats){0};
    return runner->machine && runner->machine->faulted ? AMDCC_KERNEL_FAULT : status;
}

static amdcc_status run_kernels(amdcc_runner *runner, KernelKind kind, const amdcc_launch *options)
{
    if (!runner->object.arena)
        return misuse(runner, "no code object is loaded");
    runner->message = "";
    amdcc_launch launch = options ? *options : (amdcc_launch){0};
    Text excepted = text_from(launch.kernel ? launch.kernel : "");
    launch.dimensions = launch.grid[0] = launch.block[0] = 1;
    launch.argument_count = launch.dynamic_lds = 0;
    amdcc_status status = AMDCC_OK;
    vec_foreach (const Kernel, kernel, &runner->object.kernels) {
        if (status == AMDCC_OK && kernel->kind == kind && !kernel->explicit_count &&
            !text_equals(kernel->name, excepted)) {
            launch.kernel = kernel->name.bytes;
            status = amdcc_runner_launch(runner, &launch, NULL);
        }
    }
    return status;
}

amdcc_status amdcc_runner_construct(amdcc_runner *runner, const amdcc_launch *options)
{
    return run_kernels(runner, KERNEL_INIT, options);
}

amdcc_status amdcc_runner_destruct(amdcc_runner *runner, const amdcc_launch *options)
{
    return run_kernels(runner, KERNEL_FINI, options);
}

void amdcc_runner_set_output(amdcc_runner *runner, void (*output)(void *user, const char *text, size_t size),
                             void *user)
{
    runner->output = (Output){output, user};
}

void *amdcc_runner_variable(amdcc_runner *runner, const char *name, size_t *size)
{
    const ImageSymbol *symbol = name ? code_object_find_variable(&runner->object, text_from(name)) : NULL;
    runner->message = symbol ? "" : "the code object exports no variable of that name";
    if (size)
        *size = symbol ? symbol->size : 0;
    return symbol ? runner->object.image + symbol->offset : NULL;
}

uint64_t amdcc_runner_map(amdcc_runner *runner, void *bytes, size_t size)
{
    const char *problem = !runner->object.arena ? "no code object is loaded"
                          : !bytes && size      ? "the bytes are NULL"
                                                : NULL;
    uint64_t address = problem ? 0 : device_borrow(&runner->device, bytes, size);
    runner->message = problem ? problem : address ? "" : "the buffer exceeds 1 GiB, or there is no room for another";
    return address;
}

const char *amdcc_runner_message(const amdcc_runner *runner)
{
    return runner->message;
}

uint16_t amdcc_half_bits(double value)
{
    return half_from_double(value);
}

uint16_t amdcc_bfloat_bits(double value)
{
    return bfloat_from_double(value);
}
