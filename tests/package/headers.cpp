/* The headers compile as C++, and their functions link. */
#include <amdcc/builder.h>
#include <amdcc/run.h>

int main()
{
    amdcc_context *context = amdcc_context_create(nullptr);
    amdcc_builder *builder = amdcc_builder_begin(context);
    bool works = amdcc_size_of(builder, amdcc_float_type(builder, AMDCC_DOUBLE)) == 8;
    amdcc_context_destroy(context);
    amdcc_runner_destroy(amdcc_runner_create(nullptr));
    return works ? 0 : 1;
}
