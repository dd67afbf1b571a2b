/* For the type Real: an elementwise kernel for each row of pointwise.def, and a tiled kernel for them all. */
#define OF_TYPE TYPED(maps)
#if IS_NARROW
#define COMPUTED(name) name##_Float
#else
#define COMPUTED(name) TYPED(name)
#endif

THStatus COMPUTED(th_cuda_map_in_tiles)(th_call *call, const th_map *problem);

namespace
{
namespace OF_TYPE
{

using real = TH_KERNEL_ELEMENT_OF(Real);
using thc::number_t;

#define POINTWISE(name, form, types, value)                                                    \
    TH_IF_##types(struct Op_##name {                                                           \
        using Out = TH_RESULT_OF(form);                                                        \
        using X = real;                                                                        \
        using Y = TH_Y_OF(form);                                                               \
        static constexpr int inputs = TH_INPUTS_OF(form);                                      \
        COMPUTED(th_scalars) scalars;                                                          \
        template <typename Quick = thc::quick::Form<TH_OP_##name, real>>                       \
        __device__ number_t<Out> operator()(number_t<X> x, number_t<Y> y, number_t<X> z) const \
        {                                                                                      \
            if constexpr (Quick::exists)                                                       \
                return number_t<Out>(Quick::of(x, y, z, scalars.p, scalars.q));                \
            else                                                                               \
                return COMPUTED(th_##name)(x, y, z, scalars);                                  \
        }                                                                                      \
    };)
#include "core/formulas/pointwise.def"
#undef POINTWISE

template <typename... Ops>
constexpr bool is_among(th_op op, Ops... ops)
{
    return ((op == ops) || ...);
}

/* Loops and long series, beside which the tiled kernel's own work is nothing. They get no other. */
template <th_op OP>
constexpr bool is_slow = is_among(OP, TH_OP_lgamma, TH_OP_digamma, TH_OP_trigamma, TH_OP_mvlgamma) ||
                         (IS_FLOATING ? is_among(OP, TH_OP_fmod, TH_OP_cfmod, TH_OP_remainder, TH_OP_cremainder,
                                                 TH_OP_floorDivide)
                                      : OP == TH_OP_cpow);

template <th_op OP>
constexpr bool is_long = is_slow<OP> ||
                         is_among(OP, TH_OP_cpow, TH_OP_floorDivide, TH_OP_cfmod, TH_OP_cremainder, TH_OP_addcdiv);

struct AnyOp {
    th_op op;
    COMPUTED(th_scalars) scalars;

    template <typename Words>
    __device__ __forceinline__ void operator()(Words &words) const
    {
        switch (op) {
#define POINTWISE(name, form, types, value)                           \
    TH_IF_##types(case TH_OP_##name                                   \
                  : return thc::apply_to_each < TH_IS_HEAVY(types) || \
                           is_long < TH_OP_##name >> (Op_##name{scalars}, words);)
#include "core/formulas/pointwise.def"
#undef POINTWISE
        default:
            __builtin_unreachable();
        }
    }
};

template <th_op OP, typename Op>
THStatus run(th_call *call, const th_map *problem)
{
    if constexpr (!is_slow<OP>)
        if (!th_mixes_types(problem) && thc::suits_packs(problem->loop, thc::pack_size<Op>))
            return thc::launch_elementwise(call, problem->loop, Op{COMPUTED(th_scalars_of)(&problem->formula)});
    return COMPUTED(th_cuda_map_in_tiles)(call, problem);
}

#if IS_FLOATING
/* From a gradient, a gate and what that multiplies. */
template <typename Forward, typename Backward>
struct Gradients : Backward {
    char *second_data;
    struct {
        __device__ auto operator()(number_t<real> gradient, number_t<real> gate, number_t<real>) const
        {
            return std::is_same_v<Forward, Op_glu> ? Forward()(gradient, gate, 0) : Forward()(gate, gradient, 0);
        }
    } second;
};
#endif

} // namespace OF_TYPE
} // namespace

#if !IS_NARROW
THStatus TYPED(th_cuda_map_in_tiles)(th_call *call, const th_map *problem)
{
    using namespace OF_TYPE;
    const AnyOp op = {problem->formula.op, TYPED(th_scalars_of)(&problem->formula)};
    return thc::launch_in_tiles(call, problem->loop, thc::Mixed<real, AnyOp>{problem->type, op});
}
#endif

/* The loop must need no halving. */
THStatus TYPED(th_cuda_map)(th_call *call, const th_map *problem)
{
    using namespace OF_TYPE;
    switch (problem->formula.op) {
#define POINTWISE(name, form, types, value) \
    TH_IF_##types(case TH_OP_##name : return run<TH_OP_##name, Op_##name>(call, problem);)
#include "core/formulas/pointwise.def"
#undef POINTWISE
    default:
        return th_fail(TH_BAD_ARGUMENT, "this op does not take %s", th_type_name(TYPE));
    }
}

#if IS_FLOATING
/* The loop must suit packs, and so must the second output in the first's place. */
THStatus TYPED(th_cuda_gated)(th_call *call, const th_gated *problem)
{
    using namespace OF_TYPE;
#define RUN_IF_OP(forward, backward)                                \
    if (problem->at_t.formula.op == TH_OP_##forward)                \
        return thc::launch_elementwise(call, problem->at_gate.loop, \
                                       Gradients<Op_##forward, Op_##backward>{{}, problem->at_t.loop.data[0], {}});
    TH_EACH_GATED(RUN_IF_OP)
    return th_fail(TH_BAD_ARGUMENT, "this op has no gate");
}
#endif

#undef RUN_IF_OP
#undef COMPUTED
#undef OF_TYPE
#undef Real
