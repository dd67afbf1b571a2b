/* Giving every value of a graph a path. */
#include <ctype.h>
#include <search.h>

#include "t7dump.h"

void print_escaped(FILE *out, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        const uint8_t byte = (uint8_t)bytes[i];
        if (byte < ' ' || byte > '~')
            fprintf(out, "\\x%02x", byte);
        else
            fprintf(out, byte == '"' || byte == '\\' ? "\\%c" : "%c", byte);
    }
}

void print_number(FILE *out, double number)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    fputs(text, out);
}

typedef struct {
    const THT7Value *key;
    int64_t index;
} entry;

static bool is_scalar(const THT7Value *value)
{
    return THT7_kind(value) < TH_T7_TABLE;
}

/* Booleans, numbers, strings, and then all other keys as equals. */
static int compare_keys(const THT7Value *a, const THT7Value *b)
{
    const int order = (int)THMin(THT7_kind(a), TH_T7_TABLE) - (int)THMin(THT7_kind(b), TH_T7_TABLE);
    if (order != 0 || THT7_kind(a) != TH_T7_STRING)
        return order != 0 ? order : (THT7_number(a) > THT7_number(b)) - (THT7_number(a) < THT7_number(b));
    size_t a_length = 0, b_length = 0;
    const char *a_bytes = THT7_bytes(a, &a_length), *b_bytes = THT7_bytes(b, &b_length);
    const int common = memcmp(a_bytes, b_bytes, THMin(a_length, b_length));
    return common != 0 ? common : (a_length > b_length) - (a_length < b_length);
}

static int compare_entries(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    const int order = compare_keys(x->key, y->key);
    return order != 0 ? order : (x->index > y->index) - (x->index < y->index);
}

static bool is_name(const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isalpha((uint8_t)bytes[i]) && bytes[i] != '_' && !(i > 0 && isdigit((uint8_t)bytes[i])))
            return false;
    return length > 0 && strcmp(bytes, "__metadata__") != 0; /* which safetensors reserves */
}

static char *step_to_key(const THT7Value *key)
{
    char *step = NULL;
    size_t step_length = 0, length = 0;
    FILE *out = open_memstream(&step, &step_length);
    THAssertMsg(out, "out of memory");
    const char *bytes = THT7_bytes(key, &length);
    if (THT7_kind(key) == TH_T7_BOOLEAN) {
        fputs(THT7_number(key) != 0 ? "[true]" : "[false]", out);
    } else if (!bytes) {
        fputc('[', out);
        print_number(out, THT7_number(key));
        fputc(']', out);
    } else if (is_name(bytes, length)) {
        fprintf(out, ".%s", bytes);
    } else {
        fputs("[\"", out);
        print_escaped(out, bytes, length);
        fputs("\"]", out);
    }
    THAssertMsg(fclose(out) == 0 && step, "out of memory");
    return step;
}

static char *step_to_position(const char *before, int64_t index, const char *after)
{
    char *step = NULL;
    THAssertMsg(asprintf(&step, "%s%lld%s", before, (long long)index + 1, after) > 0, "out of memory");
    return step;
}

typedef struct {
    node *last; /* of the queue, which is every node, breadth first */
    void *seen; /* a tree of `sighting` */
} builder;

typedef struct {
    const THT7Value *value;
    const node *place;
} sighting;

static int compare_sightings(const void *a, const void *b)
{
    const uintptr_t x = (uintptr_t)((const sighting *)a)->value, y = (uintptr_t)((const sighting *)b)->value;
    return (x > y) - (x < y);
}

/* Where the value was seen before; NULL if `place` is the first. */
static const node *sight(builder *b, const THT7Value *value, const node *place)
{
    sighting *s = THAlloc(sizeof *s);
    *s = (sighting){value, place};
    sighting **found = tsearch(s, &b->seen, compare_sightings);
    THAssertMsg(found, "out of memory");
    if (*found == s)
        return NULL;
    THFree(s);
    return (*found)->place;
}

static void add_child(builder *b, node *parent, const THT7Value *value, char *step)
{
    node *child = THAlloc(sizeof *child);
    *child = (node){.value = value, .step = step, .parent = parent};
    *(parent->first_child ? &b->last->next_sibling : &parent->first_child) = child;
    b->last = b->last->next_queued = child;
}

static void add_entries(builder *b, node *n)
{
    const int64_t count = THT7_count(n->value);
    if (count == 0)
        return;
    entry *entries = THAlloc(count * (ptrdiff_t)sizeof *entries);
    for (int64_t i = 0; i < count; i++)
        entries[i] = (entry){THT7_keyAt(n->value, i), i};
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    for (const entry *e = entries; e < entries + count; e++) {
        /* Only a damaged file repeats a key, but its paths must still differ. */
        const bool by_position = !is_scalar(e->key) || (e > entries && compare_keys(e->key, e[-1].key) == 0);
        if (by_position)
            add_child(b, n, e->key, step_to_position("{", e->index, "}"));
        add_child(b, n, THT7_valueAt(n->value, e->index),
                  by_position ? step_to_position("[{", e->index, "}]") : step_to_key(e->key));
    }
    THFree(entries);
}

static void expand(builder *b, node *n)
{
    if (is_scalar(n->value) || (n->original = sight(b, n->value, n)))
        return;
    /* An object stands for the table of its fields, unless that has a place already. */
    const int count = THT7_payloadCount(n->value);
    const THT7Value *fields = THT7_payloadAt(n->value, count - 1);
    const bool stands_for_fields = THT7_kind(fields) == TH_T7_TABLE && !sight(b, fields, n);
    for (int i = 0; i < count - stands_for_fields; i++)
        add_child(b, n, THT7_payloadAt(n->value, i), step_to_position("(", i, ")"));
    if (count == 0 || stands_for_fields)
        add_entries(b, n);
}

node *tree_of(const THT7Value *root)
{
    node *tree = THAlloc(sizeof *tree);
    *tree = (node){.value = root};
    builder b = {.last = tree};
    for (node *n = tree; n; n = n->next_queued)
        expand(&b, n);
    tdestroy(b.seen, THFree);
    return tree;
}

node *next_node(const node *n)
{
    if (n->first_child)
        return n->first_child;
    while (n && !n->next_sibling)
        n = n->parent;
    return n ? n->next_sibling : NULL;
}

void free_tree(node *root)
{
    for (node *next = NULL; root; root = next) {
        next = root->next_queued;
        free(root->step);
        THFree(root);
    }
}

path path_of(const node *n)
{
    path result = {.text = "root", .whole = true};
    if (!n->parent)
        return result;
    char tail[LONGEST_PATH + 1];
    size_t start = LONGEST_PATH;
    tail[start] = '\0';
    for (; n->parent; n = n->parent) {
        const size_t length = strnlen(n->step, start + 1);
        result.whole = length <= start;
        if (!result.whole)
            break;
        start -= length;
        memcpy(tail + start, n->step, length);
    }
    stpcpy(stpcpy(result.text, result.whole ? "" : "..."), tail + start + (tail[start] == '.'));
    return result;
}
