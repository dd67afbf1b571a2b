/* The functions that a product can apply to its sums. */
#ifndef TH_ACTIVATION_INC
#define TH_ACTIVATION_INC

typedef enum THActivation {
    TH_ACTIVATION_NONE,
    TH_ACTIVATION_RELU,
    TH_ACTIVATION_GELU,
    TH_ACTIVATION_GELU_TANH,
} THActivation;

#endif
