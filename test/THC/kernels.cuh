/* The fixture for tests written in CUDA C++, where its macros do not work. */
#pragma once

#include <algorithm>
#include <vector>

#include <THC/THC.h>
#include <check.h>

extern "C" {
#include "support/fixture.h"
}

using values = std::vector<value>;

template <typename Tensor = THCudaTensor>
Tensor *make(const std::vector<int64_t> &sizes, layout how, const values &elements, th_type type = TH_Float)
{
    shape s = {int(sizes.size()), {}};
    std::copy(sizes.begin(), sizes.end(), s.size);
    return static_cast<Tensor *>(tensor_of({type, false}, s, how, elements.data()));
}

/* first, first + step, ... */
inline values ramp(int count, value first, value step)
{
    values result(count);
    for (int i = 0; i < count; i++)
        result[i] = first + i * step;
    return result;
}

#define ASSERT_HOLDS(type, tensor, ...)                                                                   \
    do {                                                                                                  \
        const values want_ = __VA_ARGS__;                                                                 \
        assert_values(__FILE__, __LINE__, {type, false}, tensor, want_.data(), want_.size(), {0.0, 0.0}); \
    } while (0)

#define NEEDS_GPU() \
    if (!on_cuda()) \
    SKIP("launches its own kernel, so needs a GPU")
