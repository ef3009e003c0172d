/* cmocka with the headers that it needs, and a way to run code inside a job. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "support/job.h"

/* Runs `work` in a fresh job, and fails the test if the job fails. */
void expect_job_succeeds(JobWork work, void *data);

/* A file under tests/, in storage that the next call reuses. */
const char *read_test_file(const char *path);
