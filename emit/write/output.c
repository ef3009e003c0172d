/* Hands each step of writing to the text writer or the binary one. */
#include "emit/write/output.h"

#include "emit/write/assembly.h"
#include "emit/write/object.h"

struct Output {
    OutputKind kind;
    Image image;
    Buffer *out;
};

Output *output_begin(const Program *program, OutputKind kind, Arena *arena, Buffer *out)
{
    Output *output = arena_array(arena, Output, 1);
    *output = (Output){.kind = kind, .image = image_plan(program, arena), .out = out};
    if (kind == OUTPUT_ASSEMBLY)
        assembly_begin(&output->image, out);
    return output;
}

void output_function(Output *output, const Code *code)
{
    if (output->kind == OUTPUT_ASSEMBLY)
        assembly_function(&output->image, code, output->out);
    else
        object_add_function(&output->image, code);
}

void output_finish(Output *output)
{
    if (output->kind == OUTPUT_ASSEMBLY) {
        assembly_finish(&output->image, output->out);
        return;
    }
    object_add_data(&output->image);
    if (output->kind == OUTPUT_OBJECT)
        object_write_relocatable(&output->image, output->out);
    else
        object_write_linked(&output->image, output->out);
}
