/* Several pointwise formulas as one call, which on a GPU is one generated kernel. See docs/generated-kernels.md. */
#ifndef TH_CHAIN_INC
#define TH_CHAIN_INC

#include "THFormula.h"

enum { TH_CHAIN_MOST_LINKS = 32, TH_CHAIN_MOST_INPUTS = 12, TH_CHAIN_MOST_RESULTS = 6 };

/** One formula of a chain, with the meaning that THFormula_apply gives it. Its value has `type`, or is Byte for a test.
 */
typedef struct {
    const THFormula *formula; /**< NULL only converts one operand to `type` */
    THType type;
    int operands[3]; /**< as many as the formula takes. They count the inputs from 0, and then the links before it */
    THScalar p, q;
    THOperand result; /**< takes the value too, unless its tensor is NULL */
} THLink;

/** Computes the links for each element of the inputs. There is at least one input, and all have one shape, which the
 * results take; expand an input to broadcast it. Every input is read before any result is written.
 *
 * A product in Float or Double and a sum that uses it may round once in place of twice. */
TH_API void THFormula_applyChain(const THLink *links, int linkCount, const THOperand *inputs, int inputCount);

#endif
