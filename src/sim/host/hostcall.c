/* Host calls. A wave pops a packet from one stack, fills it, pushes it on another, sends an interrupt, and waits for
 * the host to clear the packet's flag. The structs are laid out as ROCm's device library expects. */
#include <inttypes.h>
#include <stddef.h>

#include "sim/host/host.h"

enum {
    PACKETS = 32, /* One for each wave of the largest group. */
    PAYLOAD_WORDS = 8,
    PACKET_READY = 1,
    SERVICE_PRINTF = 2,
    SERVICE_MEMORY = 3,

    /* A message takes several packets. The first word of each has these fields. */
    MESSAGE_BEGINS = 1,
    MESSAGE_ENDS = 2,
    MESSAGE_LENGTH_SHIFT = 5,
    MESSAGE_ID_SHIFT = 8,

    HEAP_STATE_SIZE = 128 << 10,
    FRESH_MEMORY = 0xa5,
};

typedef struct PacketHeader {
    uint64_t next;
    uint64_t lanes;
    uint32_t service;
    uint32_t control;
} PacketHeader;

typedef struct Signal {
    uint64_t kind;
    uint64_t value;
    uint64_t mailbox;
    uint32_t event;
} Signal;

typedef struct HostcallBuffer {
    uint64_t headers_address;
    uint64_t payloads_address;
    uint64_t signal_address;
    uint64_t free_stack; /* A packet's index, under a tag that keeps it from being 0. */
    uint64_t ready_stack;
    uint64_t index_mask;

    Signal signal;
    uint64_t mailbox;
    PacketHeader headers[PACKETS];
    uint64_t payloads[PACKETS][MAX_LANES][PAYLOAD_WORDS];
} HostcallBuffer;

uint64_t hostcall_buffer_address(Machine *machine)
{
    if (machine->memory.regions[SLOT_HOSTCALL].address)
        return machine->memory.regions[SLOT_HOSTCALL].address;
    HostcallBuffer *buffer = arena_zeroed(machine->arena, HostcallBuffer, 1);
    uint64_t address = memory_map(&machine->memory, SLOT_HOSTCALL, buffer, sizeof *buffer, true);
    buffer->headers_address = address + offsetof(HostcallBuffer, headers);
    buffer->payloads_address = address + offsetof(HostcallBuffer, payloads);
    buffer->signal_address = address + offsetof(HostcallBuffer, signal);
    buffer->signal = (Signal){.mailbox = address + offsetof(HostcallBuffer, mailbox), .event = HOSTCALL_EVENT};
    buffer->index_mask = PACKETS - 1;
    for (unsigned i = 0; i < PACKETS; i++) {
        buffer->headers[i].next = buffer->free_stack;
        buffer->free_stack = PACKETS + i;
    }
    return address;
}

/* Zeros are an empty heap, which asks the host for each slab. */
uint64_t heap_address(Machine *machine)
{
    Device *device = machine->device;
    if (!device->heap && !(device->heap = device_allocate(device, HEAP_STATE_SIZE, 0)))
        job_out_of_memory(machine->arena->job);
    return device->heap;
}

static uint64_t begin_message(Machine *machine)
{
    if (machine->idle_messages.count)
        return vec_pop(&machine->idle_messages);
    vec_push(machine->arena, &machine->messages, (Buffer){.arena = machine->arena});
    return machine->messages.count - 1;
}

/* A whole message is a word that picks the stream, then the format, then the arguments. */
static void serve_printf(Wave *wave, uint64_t *payload)
{
    Machine *machine = wave->machine;
    uint64_t flags = payload[0], id = flags & MESSAGE_BEGINS ? begin_message(machine) : flags >> MESSAGE_ID_SHIFT;
    if (id >= machine->messages.count || (!(flags & MESSAGE_BEGINS) && !machine->messages.items[id].length))
        wave_fault(wave, "a host call continues a printf that has not begun");
    Buffer *message = &machine->messages.items[id];
    if (flags & MESSAGE_BEGINS)
        buffer_char(message, 0); /* So that one that has begun is never empty. */
    buffer_bytes(message, payload + 1, sizeof *payload * (flags >> MESSAGE_LENGTH_SHIFT & 7));
    payload[0] = id << MESSAGE_ID_SHIFT | (flags & low_mask(MESSAGE_ID_SHIFT) & ~(uint64_t)MESSAGE_BEGINS);
    if (!(flags & MESSAGE_ENDS))
        return;
    PrintArguments arguments = {.bytes = {message->bytes, (uint32_t)message->length}};
    take_bytes(&arguments.bytes, 1 + sizeof *payload);
    Text format = print_take_string(&arguments);
    payload[0] = print_formatted(machine, format, arguments);
    message->length = 0;
    vec_push(machine->arena, &machine->idle_messages, (uint32_t)id);
}

/* The words are an address to free, or else 0 and a size to allocate. */
static void serve_memory(Wave *wave, uint64_t *payload)
{
    Device *device = wave->machine->device;
    if (!payload[0])
        payload[0] = device_allocate(device, payload[1], FRESH_MEMORY);
    else if (!device_free(device, payload[0]))
        wave_fault(wave, "a host call frees 0x%" PRIx64 ", which is not allocated", payload[0]);
}

void hostcall_serve(Wave *wave)
{
    HostcallBuffer *buffer = (HostcallBuffer *)wave->machine->memory.regions[SLOT_HOSTCALL].bytes;
    while (buffer && buffer->ready_stack) {
        uint64_t index = buffer->ready_stack % PACKETS;
        PacketHeader *header = &buffer->headers[index];
        if (!(header->control & PACKET_READY))
            wave_fault(wave, "a host call's packet is not marked as ready");
        if (header->service != SERVICE_PRINTF && header->service != SERVICE_MEMORY)
            wave_fault(wave, "the emulator has no host call service %u", header->service);
        void (*serve)(Wave *, uint64_t *) = header->service == SERVICE_PRINTF ? serve_printf : serve_memory;
        lane_foreach (lane, header->lanes)
            serve(wave, buffer->payloads[index][lane]);
        header->control &= ~(uint32_t)PACKET_READY;
        buffer->ready_stack = header->next;
        wave->machine->memory_changes++;
    }
}
