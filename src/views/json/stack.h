#pragma once

#include "model/tables.h"
#include "views/json/json.h"

// An array of function names, leaf first.
void json_stack(struct json *json, const char *key, struct tables *tables, stack_id stack);
