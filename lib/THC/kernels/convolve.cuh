/* The CUDA methods of convolution that suit only some problems. Each returns TH_UNAVAILABLE for the others. */
#pragma once

#include "core/convolve.h"

namespace thc
{

/* Groups of one channel. */
THStatus convolve_planewise(th_call *call, const th_convolve &p);
/* 3 x 3 Float filters between many channels. */
THStatus convolve_by_winograd(th_call *call, const th_convolve &p);

/* With strides of 1, the images' gradient is a convolution of the features with the filters turned round. */
inline th_sliding reversed(th_sliding s)
{
    for (th_axis &axis : s.axis)
        axis = {axis.windows, axis.length, axis.taps, 1, th_window_span(&axis) - 1 - axis.padding, axis.dilation};
    return {{s.axis[0], s.axis[1], s.axis[2]}, s.windows, s.length, s.taps};
}

inline bool has_unit_strides(const th_sliding &s)
{
    return s.axis[0].stride == 1 && s.axis[1].stride == 1 && s.axis[2].stride == 1;
}

} // namespace thc
