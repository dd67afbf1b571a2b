#include "core/ops/cross_entropy.h"

#include "core/base/backend.h"
#include "core/base/copy.h"
#include "core/base/flavour.h"
#include "core/base/operand.h"
#include "core/ops/axis.h"

static THStatus read_problem(th_call *call, th_arg logits, th_arg target, int64_t ignore_index,
                             struct th_cross_entropy *problem)
{
    th_view values, targets;
    TH_TRY(th_read(call, logits, &values));
    TH_TRY(th_check_rank(logits, &values, 2));
    TH_TRY(th_read(call, target, &targets));
    TH_TRY(th_check_shape(target, &targets, TH_SHAPE(values.shape.size[0])));
    TH_TRY(th_make_rows(call, &values, values.shape.size[1]));
    TH_TRY(th_make_dense(call, &targets, TH_Long));
    *problem = (struct th_cross_entropy){.type = values.type,
                                         .rows = values.shape.size[0],
                                         .classes = {values.shape.size[1], th_index_base(), false},
                                         .logits = values.data,
                                         .logits_stride = values.stride[0],
                                         .targets = (const int64_t *)targets.data,
                                         .ignore_index = ignore_index,
                                         .target_position = target.position};
    return TH_OK;
}

static THStatus read_gradient(th_call *call, th_arg gradient, struct th_cross_entropy *problem)
{
    th_view slopes;
    TH_TRY(th_read(call, gradient, &slopes));
    TH_TRY(th_check_shape(gradient, &slopes, TH_SHAPE(problem->rows)));
    problem->gradient = slopes.data;
    problem->gradient_stride = slopes.stride[0];
    return TH_OK;
}

static THStatus write_losses(th_call *call, th_arg losses, struct th_cross_entropy *problem)
{
    th_view out;
    TH_TRY(th_write(call, losses, TH_SHAPE(problem->rows), TH_DENSE, &out));
    problem->losses = out.data;
    problem->loss_type = out.type;
    return TH_OK;
}

static THStatus run_into(th_call *call, th_arg result, struct th_cross_entropy *problem)
{
    th_view out;
    TH_TRY(th_write(call, result, TH_SHAPE(problem->rows, problem->classes.length), TH_IN_PLACE, &out));
    th_view buffer = out;
    if (problem->classes.length > 1 && out.stride[1] != 1)
        TH_TRY(th_scratch_view(call, &buffer, out.type, &out.shape));
    problem->out = buffer.data;
    problem->out_stride = buffer.stride[0];
    TH_TRY(call->backend->cross_entropy(call, problem));
    return th_deliver_output(call, &out, &buffer);
}

THStatus th_cross_entropy_forward(th_call *call, th_arg losses, th_arg log_sum_exp, th_arg logits, th_arg target,
                                  int64_t ignore_index)
{
    struct th_cross_entropy problem;
    th_view out;
    TH_TRY(read_problem(call, logits, target, ignore_index, &problem));
    TH_TRY(write_losses(call, losses, &problem));
    if (log_sum_exp.tensor) {
        TH_TRY(th_write(call, log_sum_exp, TH_SHAPE(problem.rows, 2), TH_DENSE, &out));
        problem.log_sum_exp = out.data;
    }
    return call->backend->cross_entropy(call, &problem);
}

THStatus th_cross_entropy_backward(th_call *call, th_arg result, th_arg gradient, th_arg logits, th_arg target,
                                   th_arg log_sum_exp, int64_t ignore_index)
{
    struct th_cross_entropy problem;
    th_view saved;
    TH_TRY(read_problem(call, logits, target, ignore_index, &problem));
    TH_TRY(read_gradient(call, gradient, &problem));
    TH_TRY(th_read(call, log_sum_exp, &saved));
    TH_TRY(th_check_shape(log_sum_exp, &saved, TH_SHAPE(problem.rows, 2)));
    TH_TRY(th_make_dense(call, &saved, saved.type));
    problem.log_sum_exp = saved.data;
    return run_into(call, result, &problem);
}

THStatus th_cross_entropy_both(th_call *call, th_arg losses, th_arg result, th_arg gradient, th_arg logits,
                               th_arg target, int64_t ignore_index)
{
    struct th_cross_entropy problem;
    TH_TRY(read_problem(call, logits, target, ignore_index, &problem));
    TH_TRY(read_gradient(call, gradient, &problem));
    TH_TRY(write_losses(call, losses, &problem));
    return run_into(call, result, &problem);
}
