/* Any bytes are refused as damaged, or load; and what loads can be listed, and saves to a file that loads the same. */
#include <unistd.h>

#include "tools/t7dump/t7dump.h"

static char *listing_of(const THT7 *t7)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    node *tree = tree_of(THT7_root(t7));
    for (const node *n = tree; n; n = next_node(n)) {
        const path name = path_of(n);
        THClearError();
        if (n->parent && name.whole)
            THT7_find(THT7_root(t7), name.text);
        THAssertMsg(THLastStatus() == TH_OK, "%s", THLastError());
    }
    print_tree(out, tree, 1 << 16);
    free_tree(tree);
    fclose(out);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    THSetErrorMode(TH_ERRORS_RETURN);
    THT7 *t7 = THT7_loadBytes(data, size);
    if (!t7) {
        THAssertMsg(THLastStatus() == TH_IO_ERROR, "%s", THLastError());
        return 0;
    }
    char name[64];
    snprintf(name, sizeof name, "/dev/shm/rekindle-fuzz-%d", getpid());
    THAssertMsg(THT7_save(THT7_root(t7), name, size % 2 ? TH_T7_SAVE_TEXT : 0) == TH_OK, "%s", THLastError());
    THT7 *again = THT7_load(name);
    unlink(name);
    THAssertMsg(again, "%s", THLastError());
    char *before = listing_of(t7), *after = listing_of(again);
    THAssertMsg(strcmp(before, after) == 0, "%s\nbecame\n%s", before, after);
    free(before);
    free(after);
    THT7_free(t7);
    THT7_free(again);
    return 0;
}
