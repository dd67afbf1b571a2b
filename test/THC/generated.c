/* Chains of formulas, and the kernels that are generated for them. kernel_cache.c has the cache. */
#include "THC/libraries/chain_source.h"
#include "THC/libraries/nvrtc.h"
#include "support/fixture.h"

static kind kind_of(THType type)
{
    return (kind){(th_type)type, false};
}

static THType any_type(void)
{
    return (THType)random_int(0, TH_TYPE_COUNT - 1);
}

static THLink link_of(const char *name, THType type, int x, int y, int z, int p, int q)
{
    const bool floating = th_is_floating((th_type)type);
    return (THLink){name ? THFormula_named(name) : NULL,
                    type,
                    {x, y, z},
                    floating ? (THScalar){.f = p} : (THScalar){.i = p},
                    .q = floating ? (THScalar){.f = q} : (THScalar){.i = q}};
}

static THType type_of(const THLink *link)
{
    return link->formula && link->formula->is_test ? TH_TYPE_BYTE : link->type;
}

static THOperand converted(THOperand from, THType type)
{
    const THOperand to = {empty_tensor(kind_of(type)), type};
    const THLink same = link_of("mul", type, 0, 0, 0, 1, 0);
    THCudaFormula_apply(state, same.formula, type, to, &from, 1, same.p, same.q);
    return to;
}

/* Runs the chain, and compares each result with that of one formula after another. */
static void check_chain(const THLink *links, int link_count, const THOperand *inputs, int input_count,
                        tolerance allowed)
{
    THOperand values[TH_CHAIN_MOST_INPUTS + TH_CHAIN_MOST_LINKS];
    const value *wanted[TH_CHAIN_MOST_LINKS];
    const shape s = shape_of(inputs[0].tensor);
    memcpy(values, inputs, input_count * sizeof *inputs);
    for (int i = 0; i < link_count; i++) {
        const THLink *l = &links[i];
        const THOperand operands[] = {values[l->operands[0]], values[l->operands[1]], values[l->operands[2]]};
        THOperand *made = &values[input_count + i];
        *made = l->formula ? (THOperand){poisoned_tensor(kind_of(type_of(l)), s, DENSE), type_of(l)}
                           : converted(operands[0], l->type);
        if (l->formula)
            THCudaFormula_apply(state, l->formula, l->type, *made, operands, l->formula->inputs, l->p, l->q);
        if (l->result.tensor)
            wanted[i] = read_values(kind_of(l->result.type), converted(*made, l->result.type).tensor);
    }
    THCudaFormula_applyChain(state, links, link_count, inputs, input_count);
    for (int i = 0; i < link_count; i++)
        if (links[i].result.tensor)
            assert_values(__FILE__, __LINE__, kind_of(links[i].result.type), links[i].result.tensor, wanted[i],
                          count_of(s), allowed);
}

/* No sum follows an inexact product, so the roundings are the same. */
static THLink random_link(int values, const THLink *before, int input_count)
{
    static const char *const names[] = {NULL,    "fill",  "cadd",    "add",      "mul",         "cmax", "abs",
                                        "where", "clamp", "compare", "ccompare", "masked_fill", "cmul", "remainder"};
    const THType type = random_int(0, 2) && values > input_count ? before[values - input_count - 1].type : any_type();
    const char *name = names[random_int(0, TH_COUNT_OF(names) - 1)];
    const int x = values - 1, y = (int)random_int(0, values - 1), z = (int)random_int(0, values - 1);
    const bool has_mask = y >= input_count && type_of(&before[y - input_count]) == TH_TYPE_BYTE;
    if (name && ((strcmp(name, "masked_fill") == 0 && !has_mask) ||
                 (strcmp(name, "cmul") == 0 && (type == TH_TYPE_FLOAT || type == TH_TYPE_DOUBLE))))
        name = "cmin";
    return link_of(name, type, x, y, z, random_int(0, 1) ? 2 : -4, (int)random_int(1, 15));
}

TEST(a_random_chain_gives_what_its_links_give)
{
    const shape shapes[] = {SHAPE(1), SHAPE(4099), SHAPE(40, 64), SHAPE(3, 16, 24),
                            SHAPE(2, 2, 2, 2, 2, 2, 2, 2, 2, 2)};
    for (int round = 0; round < 40; round++) {
        const shape s = round % 2 ? random_shape(4, 12) : shapes[round / 2 % TH_COUNT_OF(shapes)];
        const bool is_dense = round % 3 == 0, is_longest = round == 7;
        const int input_count = is_longest ? TH_CHAIN_MOST_INPUTS : (int)random_int(1, 4);
        const int link_count = is_longest ? TH_CHAIN_MOST_LINKS : (int)random_int(1, 8);
        THOperand inputs[TH_CHAIN_MOST_INPUTS];
        THLink links[TH_CHAIN_MOST_LINKS];
        for (int k = 0; k < input_count; k++) {
            const THType type = any_type();
            const layout l = is_dense || (k == 0 && round % 4 == 1) ? DENSE : ANY_INPUT;
            inputs[k] = (THOperand){random_tensor(kind_of(type), s, l, type == TH_TYPE_BYTE ? 0 : -9, 9), type};
        }
        for (int i = link_count - 1, results = 0; i >= 0; i--) {
            const THType type = any_type();
            const bool stores = results < TH_CHAIN_MOST_RESULTS && (results == 0 || random_int(0, 2) == 0);
            links[i].result.tensor = stores ? poisoned_tensor(kind_of(type), s, is_dense ? DENSE : ANY_OUTPUT) : NULL;
            links[i].result.type = type;
            if (stores && ++results == 2 && round % 4 == 1)
                links[i].result = inputs[0];
        }
        for (int i = 0; i < link_count; i++) {
            const THOperand result = links[i].result;
            links[i] = random_link(input_count + i, links, input_count);
            links[i].result = result;
        }
        check_chain(links, link_count, inputs, input_count, EXACT);
    }
}

TEST(every_formula_can_be_a_link)
{
    static const THType types[] = {TH_TYPE_FLOAT, TH_TYPE_DOUBLE, TH_TYPE_CHAR, TH_TYPE_LONG};
    for (const THType *type = types; type < types + TH_COUNT_OF(types); type++) {
        const bool floating = th_is_floating((th_type)*type);
        const kind k = kind_of(*type);
        const THOperand inputs[] = {{random_tensor(k, SHAPE(1), DENSE, 2, 9), *type},
                                    {random_tensor(k, SHAPE(1), DENSE, 1, 3), *type},
                                    {random_tensor(k, SHAPE(1), DENSE, -9, -1), *type},
                                    {BYTES(1), TH_TYPE_BYTE}};
        THLink links[TH_CHAIN_MOST_RESULTS];
        int count = 0;
        for (const THFormula *row = th_rows; row < th_rows + TH_OP_COUNT; row++) {
            if (row->types & (floating ? TH_FOR_FLOATS : TH_FOR_INTEGERS)) {
                links[count] = link_of(row->name, *type, 0, row->is_masked ? 3 : 1, 2, 3, TH_GREATER);
                links[count++].result = (THOperand){empty_tensor(k), *type};
            }
            if (count == TH_CHAIN_MOST_RESULTS || (count > 0 && row == th_rows + TH_OP_COUNT - 1)) {
                check_chain(links, count, inputs, TH_COUNT_OF(inputs), WITHIN(4, 1));
                count = 0;
            }
        }
    }
}

TEST(a_chain_reads_its_inputs_before_it_writes_its_results)
{
    THCudaTensor *all = VECTOR_OF(OF(Float), 1, 2, 3, 4), *other = VECTOR_OF(OF(Float), 10, 20, 30);
    THCudaTensor *front = OWN(THCudaTensor_newNarrow(state, all, 0, 0, 3));
    THCudaTensor *back = OWN(THCudaTensor_newNarrow(state, all, 0, 1, 3));
    THLink swap[] = {link_of(NULL, TH_TYPE_FLOAT, 0, 0, 0, 0, 0), link_of(NULL, TH_TYPE_FLOAT, 1, 0, 0, 0, 0),
                     link_of("cadd", TH_TYPE_FLOAT, 0, 1, 0, 1, 0)};
    swap[0].result = (THOperand){other, TH_TYPE_FLOAT};
    swap[2].result = (THOperand){back, TH_TYPE_FLOAT};
    THCudaFormula_applyChain(state, swap, 3, (THOperand[]){{front, TH_TYPE_FLOAT}, {other, TH_TYPE_FLOAT}}, 2);
    ASSERT_ELEMENTS(other, 1, 2, 3);
    ASSERT_ELEMENTS(all, 1, 11, 22, 33);
}

TEST(a_chain_can_first_be_met_in_a_capture)
{
    THCudaIntTensor *x = VECTOR_OF(OF(Int), 1, 2, 3);
    THLink links[] = {link_of("bitxor", TH_TYPE_INT, 0, 0, 0, 8, 0), link_of("lshift", TH_TYPE_SHORT, 1, 0, 0, 1, 0)};
    links[1].result = (THOperand){x, TH_TYPE_INT};
    THCGraph_begin(state);
    THCudaFormula_applyChain(state, links, 2, &links[1].result, 1);
    THCGraph *graph = THCGraph_end(state);
    ASSERT_ELEMENTS(x, 1, 2, 3);
    THCGraph_launch(state, graph);
    THCGraph_launch(state, graph);
    ASSERT_ELEMENTS(x, 52, 56, 60);
    THCGraph_free(graph);
}

TEST(a_chain_reaches_offsets_past_32_bits)
{
    const THOperand far = {random_tensor(OF(Char), SHAPE(3, 5), SCATTERED, -9, 9), TH_TYPE_CHAR};
    THLink links[] = {link_of("abs", TH_TYPE_CHAR, 0, 0, 0, 0, 0), link_of("add", TH_TYPE_INT, 1, 0, 0, 2, 0)};
    links[1].result = (THOperand){empty_tensor(OF(Int)), TH_TYPE_INT};
    check_chain(links, 2, &far, 1, EXACT);
}

TEST(a_bad_chain_is_refused_and_writes_nothing)
{
    THCudaTensor *x = VECTOR_OF(OF(Float), 1, 2), *y = VECTOR_OF(OF(Float), 7, 7, 7);
    const THOperand inputs[] = {{x, TH_TYPE_FLOAT}, {y, TH_TYPE_FLOAT}};
    const struct {
        THLink link;
        const char *fragment;
    } cases[] = {{link_of("exp", TH_TYPE_FLOAT, 2, 0, 0, 0, 0), "neither an input nor an earlier link"},
                 {link_of("cadd", TH_TYPE_FLOAT, 0, -1, 0, 0, 0), "the operand -1"},
                 {link_of("exp", TH_TYPE_INT, 0, 0, 0, 0, 0), "exp, which is not for Int"},
                 {link_of("masked_fill", TH_TYPE_FLOAT, 0, 1, 0, 0, 0), "must be Byte"},
                 {link_of("compare", TH_TYPE_FLOAT, 0, 0, 0, 0, 99), "set of outcomes"},
                 {{.type = (THType)77}, "unknown type 77"},
                 {{.type = TH_TYPE_FLOAT, .result = inputs[1]}, "different tensors"}};
    THLink links[TH_CHAIN_MOST_LINKS + 1] = {{.type = TH_TYPE_FLOAT, .result = inputs[1]}};
    for (int i = 0; i < TH_COUNT_OF(cases); i++) {
        links[1] = cases[i].link;
        ASSERT_RAISES(THCudaFormula_applyChain(state, links, 2, inputs, 1), cases[i].fragment);
    }
    ASSERT_RAISES(THCudaFormula_applyChain(state, links, 1, inputs, 2), "inputs[1] is [3], but inputs[0] is [2]");
    ASSERT_RAISES(THCudaFormula_applyChain(state, links, 1, inputs, 0), "inputCount is 0");
    ASSERT_RAISES(THCudaFormula_applyChain(state, links, TH_COUNT_OF(links), inputs, 1), "linkCount is 33");
    for (int i = 0; i <= TH_CHAIN_MOST_RESULTS; i++)
        links[i] = links[0];
    ASSERT_RAISES(THCudaFormula_applyChain(state, links, TH_CHAIN_MOST_RESULTS + 1, inputs, 1), "at most 6 results");
    ASSERT_ELEMENTS(y, 7, 7, 7);
}

/* What needs no GPU. */

/* It has a link in each type, and views that are transposed, broadcast and, unless `rows` is small, far apart. */
static const char *source_for_every_type(int64_t rows)
{
    struct th_chain *chain = test_alloc(1, sizeof *chain);
    thc_chain_launch *launch = test_alloc(1, sizeof *launch);
    *chain = (struct th_chain){TH_TYPE_COUNT + 3, .input_count = 3, .view_count = 5};
    for (int k = 0; k < chain->view_count; k++)
        chain->views[k] = th_dense_view(NULL, k % 2 ? TH_Half : TH_BFloat16, 0, TH_SHAPE(rows, rows));
    th_transpose(&chain->views[1], 0, 1);
    th_transpose(&chain->views[4], 0, 1);
    chain->views[2].stride[1] = 0;
    for (int i = 0; i < TH_TYPE_COUNT; i++)
        chain->links[i] = (th_link){.formula.op = TH_OP_addcmul, .type = (th_type)i, {i + 2, 0, 1}};
    chain->links[TH_TYPE_COUNT] = (th_link){.formula.op = TH_OP_compare, .type = TH_Long, {11}, .result = 3};
    chain->links[TH_TYPE_COUNT + 1] = (th_link){.formula.op = TH_OP_masked_fill, .type = TH_Double, {0, 12}};
    chain->links[TH_TYPE_COUNT + 2] = (th_link){.is_copy = true, .type = TH_Short, {13}, .result = 4};
    ck_assert(thc_plan_chain(launch, chain));
    return launch->source;
}

static bool has_nvrtc(void)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    return false; /* it is not ours to check */
#else
    thc_bytes code;
    ck_assert_int_eq(thc_compile(&code, "no such words", 90), TH_UNAVAILABLE);
    return strstr(th_failure_message(), "NVRTC refused the source: generated.cu(1): error");
#endif
}

TEST(the_embedded_formulas_compile_for_old_and_new_devices)
{
    if (!has_nvrtc())
        SKIP("needs NVRTC, and no sanitizer");
    static const int architectures[] = {75, 80, 90};
    for (int i = 0; i < TH_COUNT_OF(architectures); i++) {
        thc_bytes code;
        ck_assert_msg(thc_compile(&code, source_for_every_type(i == 1 ? 1 << 20 : 64), architectures[i]) == TH_OK, "%s",
                      th_failure_message());
        ck_assert(code.size > 4 && memcmp(code.data, "\177ELF", 4) == 0);
        free(code.data);
    }
}

TEST(sizes_are_no_part_of_a_source)
{
    ck_assert_str_eq(source_for_every_type(64), source_for_every_type(4096));
    ck_assert_str_ne(source_for_every_type(64), source_for_every_type(63));
}
