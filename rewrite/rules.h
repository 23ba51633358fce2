// The rules, by the name that reports give them and the pass that turns them on.
#ifndef REWRITE_RULES_H
#define REWRITE_RULES_H

#include "rewrite/rewrite.h"

#define RULES(RULE)                                                                                                    \
    RULE(REPAIR_BY_MOVING, "repair-move-producer", PASS_SET_INACTIVE)                                                  \
    RULE(REPAIR_BY_SAVING, "repair-save-scc", PASS_SET_INACTIVE)                                                       \
    RULE(MERGE_SET_INACTIVE, "merge-set-inactive", PASS_SET_INACTIVE)                                                  \
    RULE(SELECT_INACTIVE, "set-inactive-as-select", PASS_SET_INACTIVE)                                                 \
    RULE(FOLD_CONSTANT, "fold-constant", PASS_FOLD)                                                                    \
    RULE(INLINE_LITERAL, "inline-literal", PASS_FOLD)                                                                  \
    RULE(SHORTER_OPCODE, "shorter-opcode", PASS_FOLD)                                                                  \
    RULE(SHORTER_ENCODING, "shorter-encoding", PASS_FOLD)                                                              \
    RULE(DEAD, "dead-instruction", PASS_FOLD)                                                                          \
    RULE(ALREADY_HELD, "value-already-held", PASS_FOLD)                                                                \
    RULE(EXEC_COPY, "exec-copy", PASS_EXEC)                                                                            \
    RULE(DEAD_SAVE, "dead-exec-save", PASS_EXEC)                                                                       \
    RULE(IDLE_RESTORE, "idle-exec-write", PASS_EXEC)                                                                   \
    RULE(INNER_RESTORE, "inner-exec-restore", PASS_EXEC)                                                               \
    RULE(SKIP_RESTORE, "restore-only-to-save", PASS_EXEC)                                                              \
    RULE(EMPTY_ARM, "empty-arm", PASS_EXEC)                                                                            \
    RULE(DIRECT_EXEC_WRITE, "direct-exec-write", PASS_EXEC)                                                            \
    RULE(FORM_SAVEEXEC, "form-saveexec", PASS_EXEC)                                                                    \
    RULE(PROPAGATE_COPY, "propagate-copy", PASS_COPIES)                                                                \
    RULE(FORWARD_RESULT, "forward-result", PASS_COPIES)                                                                \
    RULE(IDLE_WAIT, "idle-wait", PASS_WAITS)                                                                           \
    RULE(MERGE_WAITS, "merge-waits", PASS_WAITS)                                                                       \
    RULE(BRANCH_TO_NEXT, "branch-to-next", PASS_BRANCHES)                                                              \
    RULE(BRANCH_OVER_BRANCH, "branch-over-branch", PASS_BRANCHES)                                                      \
    RULE(THREAD_BRANCH, "thread-branch", PASS_BRANCHES)                                                                \
    RULE(KNOWN_CONDITION, "known-condition", PASS_BRANCHES)                                                            \
    RULE(UNREACHABLE, "unreachable-code", PASS_BRANCHES)                                                               \
    RULE(PAIR_MOVES, "pair-moves", PASS_PAIRS)                                                                         \
    RULE(PAIR_DUAL, "pair-vopd", PASS_PAIRS)                                                                           \
    RULE(UPDATE_DELAY, "update-delay", PASS_UPKEEP)                                                                    \
    RULE(REALIGN, "realign-loop", PASS_UPKEEP)

typedef enum Rule {
#define RULE(id, name, pass) RULE_##id,
    RULES(RULE)
#undef RULE
        RULE_COUNT
} Rule;

static inline bool rule_is_repair(Rule rule) { return rule == RULE_REPAIR_BY_MOVING || rule == RULE_REPAIR_BY_SAVING; }

#endif
