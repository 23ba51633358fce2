// Every byte of an object's code sections as lines of assembly. Unknown words and data do not stop it.
#ifndef AUDIT_LISTING_H
#define AUDIT_LISTING_H

#include "audit/subject.h"

// False if the visitor stopped it. With GcnrOptions.kernel it lists the selected functions only.
bool listing_visit(Subject *subject, const GcnrVisitor *visitor, Chain *gaps);

#endif
