/* The listing: one line for each value, with its path. */
#include <inttypes.h>

#include "t7dump.h"

enum { LONGEST_TEXT = 200 };

static void add_row(const array *a, const char *row, void *sum)
{
    for (int64_t i = 0; i < a->size[a->rank - 1]; i++)
        *(double *)sum += a->load(row + i * a->stride[a->rank - 1] * a->width);
}

static void print_sum(FILE *out, array a, int64_t *budget)
{
    double sum = 0, repeats = 1;
    for (int d = 0; d < a.rank; d++)
        if (a.stride[d] == 0) {
            repeats *= (double)a.size[d];
            a.size[d] = 1;
        }
    if (element_count(&a) > *budget) {
        fputs(", too many overlapping elements to add up", out);
        return;
    }
    *budget -= element_count(&a);
    each_row(&a, add_row, &sum);
    fprintf(out, ", sum %.10g", isnan(sum) ? NAN : sum * repeats);
}

static void print_list(FILE *out, const char *title, const int64_t *numbers, int count, const char *separator)
{
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%" PRId64, i == 0 ? title : separator, numbers[i]);
}

static void print_array(FILE *out, const array *a, int64_t *budget)
{
    if (a->rank == 0)
        fputs(", size 0", out);
    print_list(out, ", size ", a->size, a->rank, "x");
    if (!is_contiguous(a))
        print_list(out, ", strides ", a->stride, a->rank, ",");
    if (a->offset > 0 || element_count(a) != a->storage_size)
        fprintf(out, ", offset %" PRId64 " in a storage of %" PRId64, a->offset, a->storage_size);
    print_sum(out, *a, budget);
}

static void print_text(FILE *out, const char *bytes, size_t length, const char *quote)
{
    fputs(quote, out);
    print_escaped(out, bytes, THMin(length, LONGEST_TEXT));
    fputs(quote, out);
    if (length > LONGEST_TEXT)
        fprintf(out, "... (%zu bytes)", length);
}

static void print_value(FILE *out, const THT7Value *value, int64_t *budget)
{
    size_t length = 0;
    const char *bytes = THT7_bytes(value, &length), *class = THT7_className(value);
    array a;
    switch (THT7_kind(value)) {
    case TH_T7_NIL:
        fputs("nil", out);
        break;
    case TH_T7_BOOLEAN:
        fputs(THT7_number(value) != 0 ? "true" : "false", out);
        break;
    case TH_T7_NUMBER:
        print_number(out, THT7_number(value));
        break;
    case TH_T7_STRING:
        print_text(out, bytes, length, "\"");
        break;
    case TH_T7_TABLE:
        fprintf(out, "table of %" PRId64, THT7_count(value));
        break;
    case TH_T7_FUNCTION:
        fprintf(out, "function, %zu bytes of bytecode", length);
        break;
    default:
        print_text(out, class, strlen(class), "");
        if (as_array(value, &a))
            print_array(out, &a, budget);
        else if (THT7_classVersion(value) != 1)
            fprintf(out, ", version %d", THT7_classVersion(value));
    }
}

void print_tree(FILE *out, const node *root, int64_t budget)
{
    for (const node *n = root; n; n = next_node(n)) {
        fprintf(out, "%s: ", path_of(n).text);
        print_value(out, n->value, &budget);
        if (n->original)
            fprintf(out, " (same as %s)", path_of(n->original).text);
        fputc('\n', out);
    }
}
