#include "views/json/stack.h"

#include "analysis/names.h"

void json_stack(struct json *json, const char *key, struct tables *tables, stack_id stack)
{
    json_open_array(json, key);
    for (; !stack_is_root(stack); stack = tables->stacks.items[stack].parent) {
        string_id name = names_frame(tables, tables->stacks.items[stack].frame);
        json_string(json, NULL, tables_string(tables, name));
    }
    json_close_array(json);
}
