// A function's control flow graph in Graphviz's DOT language.
#ifndef AUDIT_GRAPH_H
#define AUDIT_GRAPH_H

#include "audit/subject.h"
#include "base/text.h"

#define GRAPH_OPENING                                                                                                  \
    "digraph cfg {\n"                                                                                                  \
    "graph [fontname=\"sans-serif\", fontsize=11, labeljust=l];\n"                                                     \
    "node [shape=box, style=filled, fillcolor=white, fontname=\"Courier\", fontsize=10];\n"                            \
    "edge [fontname=\"sans-serif\", fontsize=9];\n"
#define GRAPH_CLOSING "}\n"

// Adds a cluster that belongs between those two. The subject's wave sizes must have been found.
void graph_add_function(Text *dot, const Subject *subject, const Function *function, Chain *gaps);

#endif
