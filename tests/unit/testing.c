#include "testing.h"

void expect_job_succeeds(JobWork work, void *data)
{
    Job job = {.allocator = libc_allocator()};
    JobStatus status = job_run(&job, work, data);
    job_free(&job);
    if (status != JOB_OK)
        fail_msg("%s", job.message);
}
