#include "core/base/copy.h"

#include "TH/kernels/cpu.h"
#include "TH/kernels/narrow_rows.h"
#include "TH/kernels/rows.h"
#include "core/formulas/convert.h"

enum { WORTH_A_CALL = 256 };

/* A narrow type meets every other by way of Float. */
static void through_float(th_type to_type, char *to, int64_t to_stride, th_type from_type, const char *from,
                          int64_t from_stride, int64_t count)
{
    enum { BLOCK = 256 };
    _Alignas(64) float values[BLOCK];
    th_convert_row *load = th_converter(TH_Float, from_type), *store = th_converter(to_type, TH_Float);
    for (int64_t done = 0; done < count; done += BLOCK) {
        const int64_t length = th_min(BLOCK, count - done);
        load(values, 1, from + done * from_stride * th_width(from_type), from_stride, length);
        store(to + done * to_stride * th_width(to_type), to_stride, values, 1, length);
    }
}

#define TH_GENERIC_FILE "TH/kernels/generic/copy.c"
#include "TH/THGenerateEveryType.h"

th_convert_row *th_converter(th_type to, th_type from)
{
    static th_convert_row *const *const converters[] = TH_BY_TYPE(converters);
    if (to == from && th_is_narrow(to)) /* as bits, so that a NaN keeps its payload */
        to = from = TH_Short;
    th_convert_row *native = th_is_narrow(to) || th_is_narrow(from) ? th_narrow_converter(to, from) : NULL;
    return native ? native : converters[to][from];
}

static void copy_row(const void *context, char *const address[], const int64_t stride[], int64_t count)
{
    th_convert_row *const *convert = context;
    (*convert)(address[0], stride[0], address[1], stride[1], count);
}

static th_walk walk_of(const struct th_copy *problem)
{
    const th_loop *loop = &problem->loop;
    bool is_plain = loop->type[0] == loop->type[1];
    for (int d = 0; d < loop->rank; d++)
        is_plain &= loop->stride[d][1] != 0;
    return problem->in_order ? TH_WALK_IN_ORDER : is_plain ? TH_WALK_COPYING : TH_WALK_FREELY;
}

THStatus th_cpu_copy(th_call *call TH_UNUSED, const struct th_copy *problem)
{
    th_convert_row *convert = th_converter(problem->loop.type[0], problem->loop.type[1]);
    th_for_each_row(&problem->loop, walk_of(problem), 1, copy_row, &convert);
    return TH_OK;
}
