/* The kinds of recurrent cell. */
#ifndef TH_CELL_INC
#define TH_CELL_INC

/** With their gates, in PyTorch's order. */
typedef enum THCell {
    TH_CELL_RELU, /**< one */
    TH_CELL_TANH, /**< one */
    TH_CELL_LSTM, /**< input, forget, candidate, output */
    TH_CELL_GRU,  /**< reset, update, candidate */
} THCell;

#endif
