// The call tree of a page: stacks merged by name, and cut down to the nodes that matter most.
#pragma once

#include "views/html/digest.h"

// Builds the whole tree. Each point's `stack` becomes its node.
flame_nodes flame_grow(struct tables *tables, point_list *points);

// Keeps at most `limit` nodes, by their share of the count or of the cost. What the others held
// moves to a child of their nearest kept caller, named "[smaller calls]".
void flame_prune(flame_nodes *nodes, struct tables *tables, point_list *points, size_t limit);
