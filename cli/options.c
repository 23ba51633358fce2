// The options, stated once for the parser and for --help.
#include "cli/cli.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ONLY(command) (1U << COMMAND_##command)

enum {
    EVERY_COMMAND = (1U << COMMAND_COUNT) - 1,
    READS_CODE = EVERY_COMMAND & ~(ONLY(LIST) | ONLY(EXTRACT)),
    MOST_THREADS = 1024,
    GIT_OPERANDS = 7,
};

// An option with a short form has that letter as its key.
enum {
    KEY_OPERAND = 1,
    KEY_PASSES = 256,
    KEY_NO_REPAIR,
    KEY_REPORT,
    KEY_LIVE,
    KEY_STAT,
    KEY_FAIL_ON,
    KEY_GIT,
    KEY_TARGET,
    KEY_KERNEL,
    KEY_WAVE_SIZE,
    KEY_JSON,
    KEY_COLOUR,
};

typedef struct Option {
    int key;
    unsigned commands;
    const char *name, *argument, *help;
} Option;

static const Option options[] = {
    {KEY_PASSES, ONLY(REWRITE), "passes", "LIST", "run only these passes; -NAME takes one out; none only re-encodes"},
    {KEY_NO_REPAIR, ONLY(REWRITE), "no-repair", NULL, "leave set-inactive idioms that lose SCC as they are"},
    {'n', ONLY(REWRITE), "dry-run", NULL, "do everything but write OUT"},
    {KEY_REPORT, ONLY(REWRITE), "report", "FILE", "write a JSON report on every function (with -v, on every edit)"},
    {'q', ONLY(REWRITE), "quiet", NULL, "print only repairs, warnings and errors"},
    {'v', ONLY(REWRITE), "verbose", NULL, "print each edit, and each function that was left alone"},
    {'v', ONLY(VERIFY), "verbose", NULL, "print every function's verdict"},
    {'v', ONLY(DIFF), "verbose", NULL, "list identical functions, and show the code of equivalent ones"},
    {KEY_LIVE, ONLY(DISASM), "live", NULL, "add the number of registers that are live before each instruction"},
    {KEY_STAT, ONLY(DIFF), "stat", NULL, "print a table of the measures that moved, worst first"},
    {KEY_FAIL_ON, ONLY(DIFF), "fail-on", "LIST", "exit with 1 only if one of these got worse or happened"},
    {KEY_GIT, ONLY(DIFF), "git", NULL, "act as a git diff driver: take git's arguments, and exit with 0"},
    {KEY_TARGET, EVERY_COMMAND, "target", "GLOB", "only code objects for these targets: gfx90a, 'gfx11*'"},
    {KEY_KERNEL, EVERY_COMMAND, "kernel", "GLOB", "only these functions, by mangled, demangled or bare name"},
    {KEY_WAVE_SIZE, READS_CODE, "wave-size", "32|64", "the wave size of functions for which the file does not say"},
    {'j', EVERY_COMMAND, "jobs", "N", "up to N threads (default: all cores); the output is the same"},
    {KEY_JSON, EVERY_COMMAND & ~ONLY(CFG), "json", NULL, "print JSON"},
    {KEY_COLOUR, EVERY_COMMAND, "color", "WHEN", "auto (on a terminal, unless NO_COLOR is set), always or never"},
    {'h', EVERY_COMMAND, "help", NULL, "print this help"},
    {'V', EVERY_COMMAND, "version", NULL, "print the version"},
};

enum { OPTION_COUNT = sizeof options / sizeof *options };

static bool has_letter(const Option *option) { return option->key < KEY_PASSES; }

static void print_options(CommandId command) {
    puts("\nOptions:");
    for (const Option *option = options; option < options + OPTION_COUNT; option++) {
        if (!(option->commands & 1U << command))
            continue;
        int width = has_letter(option) ? printf("  -%c, ", option->key) : printf("      ");
        width +=
            printf("--%s%s%s", option->name, option->argument ? "=" : "", option->argument ? option->argument : "");
        printf("%*s%s\n", 25 - width, "", option->help);
    }
}

void print_help(const Invocation *invocation) {
    const Command *command = &commands[invocation->command];
    if (invocation->command_is_named) {
        printf("Usage: gcnrewrite %s [OPTION]... %s\n\n%s\n", command->name, command->operands, command->description);
    } else {
        puts("Usage: gcnrewrite [OPTION]... IN OUT\n"
             "       gcnrewrite COMMAND [OPTION]... FILE...\n\n"
             "Optimizes, proves and audits AMDGPU machine code, in code objects, offload bundles and the host\n"
             "libraries and programs that embed them.\n\nCommands (each has its own --help):");
        for (const Command *each = commands; each < commands + COMMAND_COUNT; each++)
            printf("  %-8s%-10s%s\n", each->name, each->operands, each->summary);
    }
    print_options(invocation->command);
    if (invocation->command == COMMAND_REWRITE) {
        puts("\nPasses (all run by default):");
        for (unsigned index = 0; gcnr_pass_name(index); index++)
            printf("  %-14s%s\n", gcnr_pass_name(index), gcnr_pass_summary(index));
    } else if (invocation->command == COMMAND_DIFF) {
        fputs("\nNames for --fail-on:\n ", stdout);
        for (unsigned index = 0; gcnr_gate_name(index); index++)
            printf(" %s", gcnr_gate_name(index));
        puts(" all none\n  -NAME takes one out: all,-bytes");
    }
    printf("\nExit status: %s.\n", command->exit_codes);
}

#define refuse(...) (complain(__VA_ARGS__), false)

static bool read_number(const char *text, unsigned most, unsigned *number) {
    char *end = NULL;
    unsigned long value = strtoul(text, &end, 10);
    *number = (unsigned)value;
    return text[0] >= '0' && text[0] <= '9' && !*end && value >= 1 && value <= most;
}

static bool read_colour(const char *text, ColourChoice *choice) {
    static const char *const names[] = {[COLOUR_AUTO] = "auto", [COLOUR_ALWAYS] = "always", [COLOUR_NEVER] = "never"};
    for (ColourChoice each = COLOUR_AUTO; each <= COLOUR_NEVER; each++)
        if (strcmp(text, names[each]) == 0) {
            *choice = each;
            return true;
        }
    return false;
}

static bool apply_option(Invocation *invocation, int key, const char *value) {
    GcnrOptions *chosen = &invocation->options;
    const struct {
        int key;
        bool *flag;
        const char **text;
    } plain[] = {
        {KEY_PASSES, NULL, &chosen->passes},   {KEY_REPORT, NULL, &chosen->report_path},
        {KEY_FAIL_ON, NULL, &chosen->fail_on}, {KEY_TARGET, NULL, &chosen->target},
        {KEY_KERNEL, NULL, &chosen->kernel},   {KEY_NO_REPAIR, &chosen->no_repair, NULL},
        {'n', &chosen->dry_run, NULL},         {KEY_LIVE, &chosen->live, NULL},
        {'q', &invocation->quiet, NULL},       {'v', &invocation->verbose, NULL},
        {KEY_STAT, &invocation->stat, NULL},   {KEY_GIT, &invocation->git, NULL},
        {KEY_JSON, &invocation->json, NULL},   {'h', &invocation->help, NULL},
        {'V', &invocation->version, NULL},
    };
    for (size_t index = 0; index < sizeof plain / sizeof *plain; index++) {
        if (plain[index].key != key)
            continue;
        if (plain[index].flag)
            *plain[index].flag = true;
        else if (*plain[index].text)
            return refuse(invocation, "'%s' and '%s' are given for one option", *plain[index].text, value);
        else
            *plain[index].text = value;
        return true;
    }
    if (key == 'j')
        return read_number(value, MOST_THREADS, &chosen->threads) ||
               refuse(invocation, "-j takes a number from 1 to %d, not '%s'", MOST_THREADS, value);
    if (key == KEY_WAVE_SIZE)
        return (read_number(value, 64, &chosen->wave_size) && chosen->wave_size % 32 == 0) ||
               refuse(invocation, "--wave-size takes 32 or 64, not '%s'", value);
    return read_colour(value, &invocation->colour) ||
           refuse(invocation, "--color takes auto, always or never, not '%s'", value);
}

// Sets a bit in `given` for each row of the table whose option appears.
static bool read_options(int count, char **arguments, Invocation *invocation, unsigned *given) {
    struct option long_options[OPTION_COUNT + 1] = {{0}};
    // The dash has operands returned in order, so that options may follow the command even under POSIXLY_CORRECT.
    char letters[2 * OPTION_COUNT + 2] = "-";
    for (size_t index = 0, length = 1; index < OPTION_COUNT; index++) {
        const Option *option = &options[index];
        long_options[index] = (struct option){option->name, option->argument != NULL, NULL, option->key};
        if (has_letter(option))
            letters[length++] = (char)option->key;
        if (has_letter(option) && option->argument)
            letters[length++] = ':';
    }
    // getopt puts this in front of its own complaints.
    arguments[0] = "gcnrewrite";
    // The operands gather over the arguments that have been read.
    invocation->operands = arguments + 1;
    for (int key = 0; (key = getopt_long(count, arguments, letters, long_options, NULL)) != -1;) {
        if (key == KEY_OPERAND)
            invocation->operands[invocation->operand_count++] = optarg;
        else if (key == '?' || !apply_option(invocation, key, optarg))
            return false;
        for (unsigned index = 0; index < OPTION_COUNT; index++)
            *given |= (unsigned)(options[index].key == key) << index;
    }
    while (optind < count)
        invocation->operands[invocation->operand_count++] = arguments[optind++];
    invocation->operands[invocation->operand_count] = NULL;
    return true;
}

static bool take_operand(Invocation *invocation, const char *word) {
    if (!invocation->operand_count || strcmp(invocation->operands[0], word) != 0)
        return false;
    invocation->operands++;
    invocation->operand_count--;
    return true;
}

static void find_command(Invocation *invocation) {
    invocation->help |= take_operand(invocation, "help");
    for (CommandId command = 0; command < COMMAND_COUNT && !invocation->command_is_named; command++)
        if ((invocation->command_is_named = take_operand(invocation, commands[command].name)))
            invocation->command = command;
}

static bool check_options(const Invocation *invocation, unsigned given) {
    for (unsigned index = 0; index < OPTION_COUNT; index++) {
        unsigned users = 0;
        for (unsigned other = 0; other < OPTION_COUNT; other++)
            users |= options[other].key == options[index].key ? options[other].commands : 0;
        if (given >> index & 1 && !(users & 1U << invocation->command))
            return refuse(invocation, "--%s is not an option of %s", options[index].name,
                          commands[invocation->command].name);
    }
    return true;
}

static bool check_operands(const Invocation *invocation) {
    const Command *command = &commands[invocation->command];
    int count = invocation->operand_count;
    const char *first = invocation->operands[0];
    if (!invocation->command_is_named && count > 1 && !strpbrk(first, "./") && access(first, F_OK) != 0)
        return refuse(invocation, "'%s' is neither a command nor a file", first);
    // Git gives one argument for an unmerged path, and one or two more than usual if the path has changed.
    if (invocation->git)
        return count == 1 || (count >= GIT_OPERANDS && count <= GIT_OPERANDS + 2) ||
               refuse(invocation, "--git takes the %d arguments that git gives a diff driver", GIT_OPERANDS);
    return count == command->operand_count || (count == 1 && invocation->options.dry_run) ||
           refuse(invocation, "%s takes %s, and %d operand%s given", command->name, command->operands, count,
                  count == 1 ? " was" : "s were");
}

bool parse_arguments(int count, char **arguments, Invocation *invocation) {
    unsigned given = 0;
    invocation->err = palette_for(stderr, COLOUR_AUTO);
    if (read_options(count, arguments, invocation, &given)) {
        invocation->out = palette_for(stdout, invocation->colour);
        invocation->err = palette_for(stderr, invocation->colour);
        find_command(invocation);
        if (invocation->help || invocation->version || (check_options(invocation, given) && check_operands(invocation)))
            return true;
    }
    if (invocation->command_is_named)
        fprintf(stderr, "Try 'gcnrewrite %s --help'.\n", commands[invocation->command].name);
    else
        fputs("Usage: gcnrewrite [OPTION]... IN OUT. Try 'gcnrewrite --help'.\n", stderr);
    return false;
}
