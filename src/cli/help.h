// Help, made from the tables of commands and options.
#pragma once

#include <stdio.h>

#include "cli/command.h"

// `commands` ends with NULL.
void help_print_overview(FILE *out, const struct command *const *commands);
void help_print_command(FILE *out, const struct command *command);

// Prints the options that `topics` ask about, as in `trace -h --pf`, or with none the command's
// whole help. `topics` end with NULL.
MUST_USE struct error *help_print_topics(FILE *out, const struct command *command,
                                         char *const *topics);
