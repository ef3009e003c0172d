/* Loads a linked code object as a runtime does: a relocated image, and kernels with their descriptors and arguments. */
#pragma once

#include "support/text.h"
#include "support/vec.h"
#include "target/abi.h"

typedef enum ParameterKind {
    PARAMETER_VALUE,
    PARAMETER_BUFFER,
    PARAMETER_LDS,
    PARAMETER_HIDDEN,
} ParameterKind;

typedef struct Parameter {
    ParameterKind kind;
    Text value_kind; /* As the metadata spells it. */
    uint32_t offset;
    uint32_t size;
    uint32_t pointee_alignment;
} Parameter;

typedef enum KernelKind {
    KERNEL_NORMAL,
    KERNEL_INIT,
    KERNEL_FINI,
} KernelKind;

typedef struct Kernel {
    KernelKind kind;
    Text name;   /* With a terminator after it. */
    Text symbol; /* Of its descriptor. */
    VEC(Parameter) parameters;
    uint32_t explicit_count; /* Of parameters that aren't hidden. */
    uint32_t kernarg_size;
    uint32_t max_group_size;
    uint32_t wave_size;
    uint32_t required_group_size[3]; /* Zeros if any will do. */
} Kernel;

typedef struct ImageSymbol {
    const char *name;
    uint64_t offset;
    uint64_t size;
    bool is_function;
} ImageSymbol;

typedef struct CodeObject {
    Arena *arena;
    uint32_t elf_flags;
    uint8_t *image;
    uint32_t image_size;
    uint32_t code_start; /* Offsets in the image. */
    uint32_t code_end;
    uint32_t writable_start;
    VEC(ImageSymbol) symbols;
    VEC(Kernel) kernels;
    VEC(Text) printf_formats;
} CodeObject;

/* Loads `file` to run at `address`. Names point into `file`. A malformed one ends the job. */
CodeObject code_object_load(Arena *arena, const uint8_t *file, size_t size, uint64_t address);

/* Adds the kernels and formats that an NT_AMDGPU_METADATA note describes. */
void code_object_read_metadata(CodeObject *object, const uint8_t *note, size_t size);

/* These return NULL if there is none. */
const Kernel *code_object_find_kernel(const CodeObject *object, Text name);
const ImageSymbol *code_object_find_symbol(const CodeObject *object, Text name);
const ImageSymbol *code_object_find_variable(const CodeObject *object, Text name);
const ImageSymbol *code_object_function_at(const CodeObject *object, uint64_t offset);
