/* Reads the tokens of one line of assembly. The first problem is kept, and nothing matches after it. */
#pragma once

#include "isa/text/syntax.h"

typedef struct Scanner {
    Text line;
    uint32_t at;
    const char *problem;
    uint32_t column;
} Scanner;

void scan_fail(Scanner *scanner, const char *problem);

/* The next character after any blanks, or 0 at the end. */
char scan_peek(Scanner *scanner);

/* Takes the token if it comes next. One that ends in a letter or a digit must end there in the line too. */
bool scan_accept(Scanner *scanner, const char *token);
void scan_expect(Scanner *scanner, const char *token, const char *problem);
bool scan_accept_name(Scanner *scanner, const NamedValue *list, unsigned *value);

/* Empty if no word comes next. */
Text scan_word(Scanner *scanner);

typedef struct Number {
    bool is_float;
    int64_t integer;
    double real;
} Number;

bool scan_number(Scanner *scanner, Number *number);
int64_t scan_integer(Scanner *scanner, int64_t min, int64_t max);

bool scan_register(Scanner *scanner, Reg *reg, unsigned *dwords);

/* From parse_fields.c: a 16-bit field in its instruction's syntax, and all that follows the operands. */
uint16_t scan_immediate16(Scanner *scanner, const Target *target, Opcode opcode);
void scan_modifiers(Scanner *scanner, const Target *target, Instr *instr);
