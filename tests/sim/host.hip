// HIP programs, over a small device library that speaks ROCm's protocols.
#define __device__ __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) void
#define LIBRARY extern "C" __device__ __attribute__((noinline))
typedef unsigned long Word;

extern "C" __device__ int printf(const char *, ...);

template <class T> __device__ T *hidden(int offset)
{
    return *(T **)((const char *)__builtin_amdgcn_implicitarg_ptr() + offset);
}

struct Header { Word next, lanes; unsigned service, control; };
struct Signal { Word kind, value, *mailbox; unsigned event; };
struct Calls { Header *headers; Word (*payloads)[64][8]; Signal *signal; Word free, ready, mask; };

// All active lanes pop and push alike. Waves take long turns in the emulator, so nothing comes between.
LIBRARY Word call_host(unsigned service, Word first, const Word *rest, unsigned count)
{
    volatile Calls *calls = hidden<Calls>(80);
    Word packet = calls->free, index = packet & calls->mask;
    volatile Header *header = &calls->headers[index];
    calls->free = header->next;
    volatile Word *payload = calls->payloads[index][__builtin_amdgcn_mbcnt_hi(~0, __builtin_amdgcn_mbcnt_lo(~0, 0))];
    payload[0] = first;
    for (unsigned i = 0; i < count; i++)
        payload[1 + i] = rest[i];
    header->lanes = __builtin_amdgcn_read_exec();
    header->service = service;
    header->control = 1;
    header->next = calls->ready;
    calls->ready = packet;
    Signal *signal = calls->signal;
    *signal->mailbox = signal->event;
    __builtin_amdgcn_s_sendmsg(1, __builtin_amdgcn_readfirstlane(signal->event));
    while (header->control & 1)
        __builtin_amdgcn_s_sleep(1);
    Word answer = payload[0];
    header->next = calls->free;
    calls->free = packet;
    return answer;
}

__device__ Word append(Word message, const Word *words, unsigned count, bool is_last)
{
    return call_host(2, (message & ~0xe0ul) | count << 5 | is_last << 1, words, count);
}

LIBRARY Word __ockl_printf_begin(Word stream) { return append(1, &stream, 1, false); }

LIBRARY Word __ockl_printf_append_args(Word message, unsigned count, Word a, Word b, Word c, Word d, Word e, Word f,
                                       Word g, unsigned is_last)
{
    Word words[] = {a, b, c, d, e, f, g};
    return append(message, words, count, is_last);
}

LIBRARY Word __ockl_printf_append_string_n(Word message, const char *text, Word length, unsigned is_last)
{
    for (Word at = 0; at < length; at += 8) {
        Word word = 0;
        for (Word i = 0; i < 8 && at + i < length; i++)
            word |= (Word)(unsigned char)text[at + i] << 8 * i;
        message = append(message, &word, 1, is_last && at + 8 >= length);
    }
    return message;
}

LIBRARY __attribute__((address_space(1))) char *__printf_alloc(unsigned size)
{
    unsigned *buffer = hidden<unsigned>(72);
    return (__attribute__((address_space(1))) char *)(buffer + 2) + __atomic_fetch_add(buffer, size, __ATOMIC_RELAXED);
}

KERNEL greet(const char *format)
{
    int id = __builtin_amdgcn_workitem_id_x();
    if (id % 64 == 1)
        printf("%s %d: %5.2f|%-4x|%lld|%c|%%|%*d|%.3s|%hhd|%p\n", "lane", -id, id * 0.5, 255, -5000000000ll, 'z', 3, 7,
               "abcdefghijk", 255, (void *)16);
    if (id == 65)
        printf(format, 42);
}

KERNEL give_up()
{
    printf("last words\n");
    __builtin_trap();
}

// The heap's state and a block both outlast a launch.
KERNEL allocate(Word size)
{
    int *block = (int *)call_host(3, 0, &size, 1);
    *hidden<int *>(96) = block;
    if (block)
        *block = 77;
}

KERNEL read_and_free(int *out)
{
    int *block = *hidden<int *>(96);
    *out = block ? *block : -1;
    if (block)
        call_host(3, (Word)block, nullptr, 0);
}

__device__ int total, *source, table[3] = {1, 2, 3};
__attribute__((managed)) __device__ int shared = 5;

__attribute__((constructor)) __device__ void start() { total += 100, table[0] = 9; }
__attribute__((destructor)) __device__ void finish() { total *= 2; }

struct View { char scale; int *from; short index; int *to; };

KERNEL gather(View view)
{
    *view.to = view.scale * view.from[view.index] + *source;
    total += table[0] + table[1] + shared;
}
