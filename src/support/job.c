#include "support/job.h"

#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void *libc_allocate(void *user, size_t size)
{
    (void)user;
    return malloc(size);
}

static void libc_release(void *user, void *memory, size_t size)
{
    (void)user;
    (void)size;
    free(memory);
}

Allocator libc_allocator(void)
{
    return (Allocator){.allocate = libc_allocate, .release = libc_release};
}

JobStatus job_run(Job *job, JobWork work, void *data)
{
    jmp_buf escape;
    jmp_buf *outer = job->escape;
    job->escape = &escape;
    job->status = JOB_OK;
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    if (!setjmp(escape))
        work(job, data);
    fesetenv(&hosts);
    job->escape = outer;
    return job->status;
}

static _Noreturn void unwind(Job *job, JobStatus status, Place place)
{
    job->status = status;
    job->place = place;
    longjmp(*job->escape, 1);
}

void job_fail(Job *job, Place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->message, sizeof job->message, format, arguments);
    va_end(arguments);
    unwind(job, JOB_BAD_INPUT, place);
}

void job_misuse(Job *job, Place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->message, sizeof job->message, format, arguments);
    va_end(arguments);
    unwind(job, JOB_MISUSE, place);
}

void job_bug(Job *job, Place place, const char *format, ...)
{
    size_t prefix = (size_t)snprintf(job->message, sizeof job->message, "internal error: ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->message + prefix, sizeof job->message - prefix, format, arguments);
    va_end(arguments);
    unwind(job, JOB_INTERNAL_ERROR, place);
}

void job_out_of_memory(Job *job)
{
    snprintf(job->message, sizeof job->message, "out of memory");
    unwind(job, JOB_OUT_OF_MEMORY, NO_PLACE);
}
