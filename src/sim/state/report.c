#include "sim/state/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_NAME_SHOWN = 48,
    TRACED_LANES = 4,
};

static const char *finish(Buffer *text)
{
    buffer_char(text, '\0');
    return text->bytes;
}

static void print_place(const Machine *machine, uint32_t offset, Buffer *out)
{
    const ImageSymbol *function = code_object_function_at(machine->object, offset);
    buffer_hex(out, offset);
    if (!function)
        return;
    buffer_string(out, " <");
    for (unsigned i = 0; i < MAX_NAME_SHOWN && function->name[i]; i++)
        buffer_char(out, (unsigned char)function->name[i] < ' ' ? '?' : function->name[i]);
    buffer_format(out, "+0x%" PRIx64 ">", offset - function->offset);
}

static void step_print(const Machine *machine, const Step *step, Buffer *out)
{
    Instr pair[2] = {step->instr, step->dual ? step->dual->instr : step->instr};
    instr_print(&machine->target, pair, NULL, out);
}

const char *describe_register(Wave *wave, Reg reg)
{
    Buffer text = {.arena = wave->machine->arena};
    register_print(reg, 1, &text);
    return finish(&text);
}

const char *describe_step(Wave *wave, const Step *step)
{
    Buffer text = {.arena = wave->machine->arena};
    buffer_char(&text, '\'');
    step_print(wave->machine, step, &text);
    buffer_format(&text, "' at 0x%x", step->offset);
    return finish(&text);
}

void wave_fault(Wave *wave, const char *format, ...)
{
    char cause[JOB_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    Machine *machine = wave->machine;
    Buffer place = {.arena = machine->arena};
    print_place(machine, wave->step ? wave->step->offset : wave->scalar.pc, &place);
    if (wave->step) {
        buffer_string(&place, ": ");
        step_print(machine, wave->step, &place);
    }
    const char *where = finish(&place);
    machine->faulted = true;
    job_fail(machine->arena->job, NO_PLACE, "wave %u of group %u,%u,%u at %s: %s", wave->index, machine->group[0],
             machine->group[1], machine->group[2], where, cause);
}

void wave_fault_unsupported(Wave *wave)
{
    wave_fault(wave, "the emulator doesn't support this instruction");
}

static void print_value(const Wave *wave, Reg reg, uint64_t exec, Buffer *out)
{
    buffer_char(out, ' ');
    register_print(reg, 1, out);
    if (reg_is_scalar(reg)) {
        buffer_format(out, "=%x", wave->scalar.regs[reg]);
        return;
    }
    unsigned shown = 0;
    buffer_string(out, "=[");
    lane_foreach (lane, exec)
        if (shown++ < TRACED_LANES)
            buffer_format(out, "%s%x", shown > 1 ? " " : "", wave_vector(wave, reg)[lane]);
    buffer_string(out, shown > TRACED_LANES ? " ...]" : "]");
}

void trace_step(Wave *wave, const Step *step, uint64_t exec)
{
    Machine *machine = wave->machine;
    Buffer *line = &machine->trace_line;
    line->length = 0;
    buffer_format(line, "%u,%u,%u/%u %0*" PRIx64 " 0x%x: ", machine->group[0], machine->group[1], machine->group[2],
                  wave->index, (int)wave->size / 4, exec, step->offset);
    step_print(machine, step, line);
    if (step->write_count || step_is(step, OPF_WRITES_SCC))
        buffer_string(line, " ;");
    for (unsigned i = 0; i < step->write_count; i++)
        span_foreach (reg, step->writes[i])
            print_value(wave, reg, exec, line);
    if (step_is(step, OPF_WRITES_SCC))
        buffer_format(line, " scc=%u", wave->scalar.scc);
    machine->launch->trace(machine->launch->trace_user, finish(line));
}
