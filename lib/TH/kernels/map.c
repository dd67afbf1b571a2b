/* Each op has one loop, over contiguous operands. Those that are strided or need converting pass through small
 * buffers. */
#include "TH/kernels/vector_math.h"

#include "TH/kernels/cpu.h"
#include "TH/kernels/exponential_map.h"
#include "TH/kernels/input_order.h"
#include "TH/kernels/log_gamma.h"
#include "TH/kernels/narrow_map.h"
#include "TH/kernels/rows.h"
#include "core/formulas/arithmetic.h"
#include "core/ops/gated.h"
#include "core/ops/map.h"

enum { BUFFER_BYTES = 4096 };

/* An operand's way to or from its buffer. A value that passes through a narrow type is rounded to it: a second step. */
typedef struct {
    th_convert_row *first, *second;
    int bytes, buffered_bytes;
    bool converts;
} route;

typedef struct {
    int operands, block; /* the elements that fit every buffer */
    route routes[TH_MAX_OPERANDS];
    th_dense_loop *loop;
    const void *scalars;
    th_dense_loop *by_one; /* for a row along which y repeats, or NULL; it reads one y */
} job;

static route route_of(const struct th_map *problem, int k, bool widens)
{
    const th_type own = problem->loop.type[k], wanted = th_type_in_formula(problem, k);
    const th_type buffered = widens ? th_computed_type(wanted) : wanted, from = k > 0 ? own : buffered,
                  to = k > 0 ? buffered : own;
    const bool rounds = wanted != own && wanted != buffered;
    return (route){th_converter(rounds ? wanted : to, from), rounds ? th_converter(to, wanted) : NULL,
                   (int)th_width(own), (int)th_width(buffered), rounds || own != buffered};
}

static void convert(const route *r, char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count)
{
    _Alignas(64) uint16_t rounded[BUFFER_BYTES / sizeof(float)];
    r->first(r->second ? (char *)rounded : to, r->second ? 1 : to_stride, from, from_stride, count);
    if (r->second)
        r->second(to, to_stride, rounded, 1, count);
}

/* In stores as wide as the loads that follow at once, which would otherwise wait for them. */
TH_VECTORIZED static void repeat(char *buffer, uint64_t word, int64_t bytes)
{
    typedef uint64_t line __attribute__((vector_size(64)));
    for (int64_t i = 0; i * (int64_t)sizeof(line) < bytes; i++)
        ((line *)buffer)[i] = (line){0} + word;
}

static void load(const route *r, char *buffer, const char *from, int64_t stride, int64_t count)
{
    if (stride != 0) {
        convert(r, buffer, 1, from, stride, count);
        return;
    }
    uint64_t converted;
    if (r->converts)
        convert(r, (char *)&converted, 1, from, 0, 1);
    const void *value = r->converts ? (const void *)&converted : from;
    const int bytes = r->buffered_bytes;
    repeat(buffer,
           bytes == 1   ? *(const uint8_t *)value * UINT64_C(0x0101010101010101)
           : bytes == 2 ? *(const uint16_t *)value * UINT64_C(0x0001000100010001)
           : bytes == 4 ? *(const uint32_t *)value * UINT64_C(0x0000000100000001)
                        : *(const uint64_t *)value,
           count * bytes);
}

static void map_row(const void *context, char *const address[], const int64_t stride[], int64_t count)
{
    const job *j = context;
    _Alignas(64) char buffer[TH_MAX_OPERANDS][BUFFER_BYTES];

    bool direct[TH_MAX_OPERANDS] = {false};
    int64_t block = count;
    for (int k = 0; k < j->operands; k++) {
        direct[k] = stride[k] == 1 && !j->routes[k].converts;
        block = direct[k] ? block : j->block;
    }
    /* An output that is repeated along the row may also be an input, which must then see each write. */
    if (stride[0] == 0)
        block = 1;

    for (int64_t done = 0; done < count; done += block) {
        const int64_t length = th_min(block, count - done);
        char *operand[TH_MAX_OPERANDS] = {NULL};
        for (int k = 0; k < j->operands; k++) {
            char *first = address[k] + done * stride[k] * j->routes[k].bytes;
            const bool still_there = done > 0 && stride[k] == 0 && stride[0] != 0;
            operand[k] = direct[k] ? first : buffer[k];
            if (k > 0 && !direct[k] && !still_there)
                load(&j->routes[k], buffer[k], first, stride[k], length);
        }
        j->loop(operand, length, j->scalars);
        if (!direct[0])
            convert(j->routes, address[0] + done * stride[0] * j->routes[0].bytes, stride[0], buffer[0], 1, length);
    }
}

/* For operands that need no buffer. */
static void map_row_directly(const void *context, char *const address[], const int64_t stride[], int64_t count)
{
    const job *j = context;
    (j->by_one && stride[2] == 0 ? j->by_one : j->loop)(address, count, j->scalars);
}

static void run(const struct th_map *problem, th_dense_loop *loop, th_dense_loop *by_one, const void *scalars)
{
    static const char cost[] = {
#define POINTWISE(name, form, types, value) TH_IS_HEAVY(types) ? 4 : 1,
#include "core/formulas/pointwise.def"
#undef POINTWISE
    };
    th_dense_loop *narrow_loop = th_narrow_loop(problem, false);
    job j = {problem->loop.operands, BUFFER_BYTES / (int)th_width(th_computed_type(problem->type)),
             .loop = narrow_loop ? narrow_loop : loop, .scalars = scalars,
             .by_one = narrow_loop ? th_narrow_loop(problem, true) : by_one};
    bool is_direct = !problem->in_order;
    for (int k = 0; k < j.operands; k++) {
        const int64_t stride = problem->loop.stride[0][k];
        j.routes[k] = route_of(problem, k, !narrow_loop);
        is_direct &= !j.routes[k].converts && (stride == 1 || (stride == 0 && k == 2 && j.by_one));
    }
    const int work = cost[problem->formula.op];
    const bool is_nimble =
        is_direct && work == 1 && !narrow_loop && j.routes[0].bytes == j.routes[j.operands - 1].bytes;
    const th_walk walk = problem->in_order ? TH_WALK_IN_ORDER : is_nimble ? TH_WALK_NIMBLY : TH_WALK_FREELY;
    th_for_each_row(&problem->loop, walk, work, is_direct ? map_row_directly : map_row, &j);
}

#define TH_GENERIC_FILE "TH/kernels/generic/map.c"
#include "TH/THGenerateAllTypes.h"

static void map_any(const struct th_map *problem)
{
    /* Clearing a sign needs no conversion. */
    if (problem->formula.op == TH_OP_abs && th_is_narrow(problem->type) && !th_mixes_types(problem)) {
        struct th_map bits = {{TH_OP_bitand, .p.i = INT16_MAX}, TH_Short, problem->loop, problem->in_order};
        bits.loop.type[0] = bits.loop.type[1] = TH_Short;
        map_Short(&bits);
        return;
    }
#define map_Half map_Float
#define map_BFloat16 map_Float
    static void (*const maps[])(const struct th_map *) = TH_BY_TYPE(map);
    maps[problem->type](problem);
}

THStatus th_cpu_map(th_call *call, const struct th_map *problem)
{
    if (problem->in_order || !th_may_align_inputs(&problem->loop)) {
        map_any(problem);
        return TH_OK;
    }
    const int mark = call->scratch_count;
    struct th_map aligned = *problem;
    TH_TRY(th_align_inputs(call, &aligned.loop));
    map_any(&aligned);
    th_release_scratch(call, mark);
    return TH_OK;
}

THStatus th_cpu_gated(th_call *call, const struct th_gated *problem)
{
    TH_TRY(th_cpu_map(call, &problem->at_gate));
    return th_cpu_map(call, &problem->at_t);
}
