#include "support/arena.h"

enum {
    CHUNK_SIZE = 64 << 10
};

struct Chunk {
    Chunk *next; /* In its arena, or among the job's spares. */
    Chunk *next_owned;
    size_t size;
    _Alignas(ARENA_ALIGNMENT) char bytes[];
};

static Chunk *take_spare(Job *job, size_t size)
{
    for (Chunk **link = &job->spare; *link; link = &(*link)->next) {
        Chunk *chunk = *link;
        if (chunk->size >= size) {
            *link = chunk->next;
            return chunk;
        }
    }
    return NULL;
}

static Chunk *new_chunk(Job *job, size_t size)
{
    Chunk *chunk = job->allocator.allocate(job->allocator.user, sizeof(Chunk) + size);
    if (!chunk)
        job_out_of_memory(job);
    *chunk = (Chunk){.next_owned = job->owned, .size = size};
    job->owned = chunk;
    ASAN_POISON_MEMORY_REGION(chunk->bytes, size);
    return chunk;
}

static void make_spare(Job *job, Chunk *chunk)
{
    ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->size);
    chunk->next = job->spare;
    job->spare = chunk;
}

void arena_refill(Arena *arena, size_t size)
{
    Chunk *chunk = take_spare(arena->job, size);
    if (!chunk)
        chunk = new_chunk(arena->job, (size / CHUNK_SIZE + 1) * CHUNK_SIZE);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->cursor = chunk->bytes;
    arena->room = chunk->size;
}

void arena_rewind(Arena *arena, const Arena *mark)
{
    while (arena->chunks != mark->chunks) {
        Chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        make_spare(arena->job, chunk);
    }
    *arena = *mark;
    ASAN_POISON_MEMORY_REGION(arena->cursor, arena->room);
}

void arena_reset(Arena *arena)
{
    arena_rewind(arena, &(Arena){.job = arena->job});
}

void job_recycle(Job *job)
{
    job->spare = NULL;
    for (Chunk *chunk = job->owned; chunk; chunk = chunk->next_owned)
        make_spare(job, chunk);
}

void job_free(Job *job)
{
    while (job->owned) {
        Chunk *chunk = job->owned;
        job->owned = chunk->next_owned;
        ASAN_UNPOISON_MEMORY_REGION(chunk->bytes, chunk->size);
        job->allocator.release(job->allocator.user, chunk, sizeof(Chunk) + chunk->size);
    }
    job->spare = NULL;
}
