#include "tests/support/cases.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>

typedef struct Draft {
    char *heading; // the name, then the targets
    unsigned line;
    LIST(Directive) directives;
    Text body;
} Draft;

static void add_expanded(Text *out, const char *text, unsigned wave_size, bool is_regex) {
    const char *half = wave_size == 32 ? "_lo" : "", *escape = is_regex ? "\\" : "";
    while (*text) {
        char *end = (char *)text + 1;
        if (strncmp(text, "$B", 2) == 0) {
            text_format(out, "b%u", wave_size);
            end++;
        } else if (strncmp(text, "$exec", 5) == 0 || strncmp(text, "$vcc", 4) == 0) {
            end += text[1] == 'e' ? 4 : 3;
            text_format(out, "%.*s%s", (int)(end - text - 1), text + 1, half);
        } else if (strncmp(text, "$s", 2) == 0 && isdigit((unsigned char)text[2])) {
            unsigned long reg = strtoul(text + 2, &end, 10);
            if (wave_size == 32)
                text_format(out, "s%lu", reg);
            else
                text_format(out, "s%s[%lu:%lu%s]", escape, reg, reg + 1, escape);
        } else {
            end += strcspn(end, "$");
            text_add_bytes(out, text, (size_t)(end - text));
        }
        text = end;
    }
}

const char *expand_masks(const char *text, unsigned wave_size) {
    Text out = test_text();
    add_expanded(&out, text, wave_size, false);
    return text_string(&out);
}

static void add_case(Cases *cases, const char *path, Draft *draft, const char *name, const char *target) {
    unsigned wave_size = test_target(target).wave_size;
    Directive *directives = NEW(test_arena(), Directive, draft->directives.count);
    for (size_t index = 0; index < draft->directives.count; index++) {
        Text argument = test_text();
        add_expanded(&argument, draft->directives.items[index].argument, wave_size, true);
        directives[index] = (Directive){draft->directives.items[index].word, text_string(&argument)};
    }
    const char *body = expand_masks(text_string(&draft->body), wave_size);
    *PUSH(test_arena(), cases) = (Case){path, name, target, draft->line, directives, draft->directives.count, body};
}

static void finish(Cases *cases, const char *path, Draft *draft) {
    if (!draft->heading)
        return;
    size_t before = cases->count;
    char *rest = NULL;
    const char *name = strtok_r(draft->heading, " ", &rest);
    for (const char *target; (target = strtok_r(NULL, " ", &rest));) {
        if (strcmp(target, "all") != 0)
            add_case(cases, path, draft, name, target);
        else
            for (size_t index = 0; index < TEST_TARGET_COUNT; index++)
                add_case(cases, path, draft, name, test_targets[index]);
    }
    if (cases->count == before)
        test_abort("%s:%u: a case needs a name and a target", path, draft->line);
}

static void read_file(const char *path, Cases *cases) {
    Draft draft = {0};
    char *rest = (char *)read_bytes(path).data;
    for (unsigned number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        if (strncmp(line, "== ", 3) == 0) {
            finish(cases, path, &draft);
            draft = (Draft){.heading = line + 3, .line = number, .body = test_text()};
        } else if (line[strspn(line, " ")] == '#' || !line[strspn(line, " ")]) {
            continue;
        } else if (!draft.heading) {
            test_abort("%s:%u: this line is in no case", path, number);
        } else if (strncmp(line, "! ", 2) == 0) {
            char *argument = line + 2;
            const char *word = strsep(&argument, " ");
            *PUSH(test_arena(), &draft.directives) = (Directive){word, argument ? argument : ""};
        } else {
            text_format(&draft.body, "%s\n", line);
        }
    }
    finish(cases, path, &draft);
}

Cases cases_read_all(void) {
    Cases cases = {0};
    glob_t files;
    if (glob("tests/cases/*.txt", 0, NULL, &files) != 0)
        test_abort("no cases: run from the repository's root");
    for (size_t index = 0; index < files.gl_pathc; index++)
        read_file(test_format("%s", files.gl_pathv[index]), &cases);
    globfree(&files);
    return cases;
}

const char *case_directive(const Case *each, const char *word) {
    for (size_t index = 0; index < each->directive_count; index++)
        if (strcmp(each->directives[index].word, word) == 0)
            return each->directives[index].argument;
    return NULL;
}

Frame case_frame(const Case *each) {
    if (case_directive(each, "function"))
        return case_directive(each, "bare") ? FRAME_BARE_FUNCTION : FRAME_FUNCTION;
    return case_directive(each, "bare") ? FRAME_BARE_KERNEL : FRAME_KERNEL;
}
