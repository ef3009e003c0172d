/* random_programs: checks that amdcc's code for generated programs computes what the interpreter does. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/files.h"
#include "trial.h"

static const char usage[] = "usage: random_programs FIRST COUNT        try COUNT seeds, and list those that fail\n"
                            "       random_programs print SEED         write the seed's IR\n"
                            "       random_programs reduce SEED        write the least IR found that fails alike\n"
                            "       random_programs run SEED FILE      try another compiler's code object for it\n";

enum {
    MAX_SKIPPED_PERCENT = 3
};

typedef struct Session {
    char **arguments;
    int argument_count;
    Arena arena;
    Arena scratch;
    int status;
} Session;

static uint64_t parse_number(Job *job, const char *text)
{
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end)
        job_fail(job, NO_PLACE, "%s", usage);
    return number;
}

static Trial new_trial(Session *session, uint64_t seed)
{
    arena_reset(&session->arena);
    return (Trial){
        .program = defined_program(&session->arena, &session->scratch, seed),
        .scratch = &session->scratch,
        .keeps_dead_code = keeps_dead_code(seed),
    };
}

static void print_options(const Program *program)
{
    printf("-mcpu=%s -O%u", program->processor, program->optimisation);
    if (*program->features)
        printf(" -mattr=%s", program->features);
    if (program->max_vgprs)
        printf(" -max-vgprs=%u", program->max_vgprs);
    if (program->max_sgprs)
        printf(" -max-sgprs=%u", program->max_sgprs);
}

static void report(uint64_t seed, const Program *program, const Finding *finding)
{
    static const char *const verdicts[] = {"agrees", "unusable", "refused", "faults", "differs", "crashes"};
    printf("seed %" PRIu64 " (", seed);
    print_options(program);
    printf(") %s: %s\n", verdicts[finding->verdict], finding->message);
}

static void write_program(const Trial *trial)
{
    Buffer text = {.arena = trial->scratch};
    print_program(trial->program, trial->keeps_dead_code, &text);
    printf("; ");
    print_options(trial->program);
    printf("\n%.*s", (int)text.length, text.bytes);
}

static bool try_seeds(Session *session, uint64_t first, uint64_t count)
{
    uint64_t agreed = 0;
    uint64_t unusable = 0;
    for (uint64_t seed = first; seed - first < count; seed++) {
        Trial trial = new_trial(session, seed);
        Finding finding = run_trial(&trial);
        agreed += finding.verdict == VERDICT_AGREES;
        unusable += finding.verdict == VERDICT_UNUSABLE;
        if (finding.verdict > VERDICT_UNUSABLE)
            report(seed, trial.program, &finding);
    }
    printf("%" PRIu64 " agreed, %" PRIu64 " failed, %" PRIu64 " skipped as too long for the interpreter\n", agreed,
           count - agreed - unusable, unusable);
    bool skips_too_many = unusable * 100 > count * MAX_SKIPPED_PERCENT;
    if (skips_too_many)
        printf("more than %d%% of the seeds were skipped\n", MAX_SKIPPED_PERCENT);
    return agreed && agreed + unusable == count && !skips_too_many;
}

static Text read_code_object(Session *session, const char *path)
{
    size_t size;
    char *bytes = read_file(path, &size);
    Text copy = bytes ? (Text){arena_copy(&session->arena, bytes, size), (uint32_t)size} : TEXT("");
    free(bytes);
    if (!copy.length)
        job_fail(session->arena.job, NO_PLACE, "%s can't be read, or is empty\n", path);
    return copy;
}

static void run_command(Job *job, void *data)
{
    Session *session = data;
    session->arena.job = session->scratch.job = job;
    const char *command = session->argument_count ? session->arguments[0] : "";
    bool runs_file = !strcmp(command, "run");
    if (session->argument_count != 2 + runs_file)
        job_fail(job, NO_PLACE, "%s", usage);
    uint64_t number = parse_number(job, session->arguments[1]);
    if (!runs_file && strcmp(command, "print") != 0 && strcmp(command, "reduce") != 0) {
        session->status = !try_seeds(session, parse_number(job, command), number);
        return;
    }

    Trial trial = new_trial(session, number);
    if (runs_file) {
        trial.code_object = read_code_object(session, session->arguments[2]);
        Finding finding = run_trial(&trial);
        report(number, trial.program, &finding);
        session->status = finding.verdict != VERDICT_AGREES;
        return;
    }
    if (!strcmp(command, "reduce")) {
        Finding finding = run_trial(&trial);
        if (finding.verdict > VERDICT_UNUSABLE) {
            finding = reduce_program(trial, finding);
            trial.keeps_dead_code = false;
        }
        printf("; ");
        report(number, trial.program, &finding);
    }
    write_program(&trial);
}

int main(int count, char **arguments)
{
    Session session = {.arguments = arguments + 1, .argument_count = count - 1};
    Job job = {.allocator = libc_allocator()};
    if (job_run(&job, run_command, &session) != JOB_OK) {
        (void)fputs(job.message, stderr);
        session.status = 2;
    }
    job_free(&job);
    return session.status;
}
