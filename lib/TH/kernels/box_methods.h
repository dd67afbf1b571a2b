/* Pooling and convolution in lanes. Each sets `*done` to whether it suited the problem and the processor. */
#pragma once

#include "TH/kernels/lanes.h"
#include "core/ops/convolve.h"
#include "core/ops/pool.h"

THStatus th_pool_by_boxes(th_call *call, const struct th_pool *problem, bool *done);

typedef THStatus th_box_convolution(th_call *call, const struct th_convolve *problem, bool *done);
th_box_convolution th_convolve_depthwise, th_convolve_pointwise, th_convolve_by_winograd, th_convolve_by_panels;
