/* What generic/map.cu needs, before Real is defined. */
#pragma once

#include "THC/kernels/mixed.cuh"
#include "THC/kernels/quick.cuh"
#include "core/formulas/arithmetic.h"
#include "core/ops/gated.h"
