#include "sim/state/device.h"

#define FIRST_BLOCK_ADDRESS ((uint64_t)FIRST_BLOCK_SLOT << SLOT_BITS)
#define MAX_BLOCK_SIZE (UINT64_C(1) << BLOCK_BITS)
#define MAX_ALLOCATED_BYTES (UINT64_C(1) << 32)

static uint64_t add_block(Device *device, void *bytes, uint64_t size, bool is_borrowed)
{
    if (!device->blocks)
        device->blocks = device->allocator.allocate(device->allocator.user, sizeof(Block) * MAX_BLOCKS);
    for (unsigned tries = 0; device->blocks && tries < MAX_BLOCKS; tries++) {
        uint32_t index = device->next_block++ % MAX_BLOCKS;
        if (index < device->block_count && device->blocks[index].region.address)
            continue;
        device->block_count = MAX(device->block_count, index + 1);
        uint64_t address = FIRST_BLOCK_ADDRESS + index * MAX_BLOCK_SIZE;
        device->blocks[index] = (Block){{address, size, 0, bytes}, is_borrowed};
        return address;
    }
    return 0;
}

uint64_t device_borrow(Device *device, void *bytes, uint64_t size)
{
    return size <= MAX_BLOCK_SIZE ? add_block(device, bytes, size, true) : 0;
}

uint64_t device_allocate(Device *device, uint64_t size, uint8_t fill)
{
    if (!size || size > MAX_BLOCK_SIZE || device->allocated_bytes + size > MAX_ALLOCATED_BYTES)
        return 0;
    void *bytes = device->allocator.allocate(device->allocator.user, size);
    uint64_t address = bytes ? add_block(device, memset(bytes, fill, size), size, false) : 0;
    if (address)
        device->allocated_bytes += size;
    else if (bytes)
        device->allocator.release(device->allocator.user, bytes, size);
    return address;
}

Block *device_block_near(const Device *device, uint64_t address)
{
    uint64_t index = (address - FIRST_BLOCK_ADDRESS) >> BLOCK_BITS;
    return index < device->block_count ? &device->blocks[index] : NULL;
}

bool device_free(Device *device, uint64_t address)
{
    Block *block = device_block_near(device, address);
    if (!block || block->region.address != address || block->is_borrowed)
        return false;
    device->allocator.release(device->allocator.user, block->region.bytes, block->region.size);
    device->allocated_bytes -= block->region.size;
    *block = (Block){0};
    return true;
}

void device_reset(Device *device)
{
    for (uint32_t i = 0; i < device->block_count; i++)
        device_free(device, device->blocks[i].region.address);
    if (device->blocks)
        device->allocator.release(device->allocator.user, device->blocks, sizeof(Block) * MAX_BLOCKS);
    *device = (Device){.allocator = device->allocator};
}
