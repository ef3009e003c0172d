/* A small kernel language, compiled in one pass straight into amdcc's builder.
 *
 *     program    = { ("kernel" | "function") name "(" [ name ":" type { "," name ":" type } ] ")" [ ":" type ] block }
 *     type       = "int" | "float" | "bytes"
 *     block      = "{" { statement } "}"
 *     statement  = "var" name "=" expression ";" | name [ "[" expression "]" ] "=" expression ";"
 *                | "if" expression block [ "else" block ] | "while" expression block | "return" [ expression ] ";"
 *     expression = operand { ("<" | ">" | "==" | "+" | "-" | "*" | "/") operand }
 *     operand    = number | name | name "(" [ expression { "," expression } ] ")" | "(" expression ")"
 *
 * The built-in functions are id_x(), id_y(), float(int) and int(float). amdcc finds the type errors. */
#ifndef LANGUAGE_H
#define LANGUAGE_H

#include <amdcc/builder.h>

enum {
    GROUP_SIDE = 8 /* Kernels run in square work-groups. */
};

/* Prints a message and exits on a syntax error. */
void build_program(amdcc_builder *builder, const char *file, const char *text);

#endif
