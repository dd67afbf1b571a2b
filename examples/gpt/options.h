/* The command line. */
#pragma once

#include <THX/THX.h>

typedef struct {
    const char *folder, *text, *out; /* with --time, these may be NULL */
    bool scratch, shard, op_by_op, time;
    int layers, heads, width; /* 0 for the folder's */
    int steps, batch, length, report_every, save_every, sample, seed;
    double rate, decay, dropout;
    THXType autocast;
    int device;
} options;

options read_options(int argc, char **argv);
