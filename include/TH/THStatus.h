#ifndef TH_STATUS_INC
#define TH_STATUS_INC

/** How a call ended. The values are fixed, so bindings may copy them. */
typedef enum THStatus {
    TH_OK = 0,
    TH_BAD_ARGUMENT = 1, /**< a shape, dimension, type or value that the function does not accept */
    TH_BAD_INDEX = 2,    /**< an index out of range */
    TH_NO_MEMORY = 3,    /**< on the host or on the device */
    TH_NUMERICAL = 4,    /**< a singular or indefinite matrix, or no convergence */
    TH_IO_ERROR = 5,     /**< a file that cannot be opened, read or written, or is corrupt */
    TH_DEVICE_ERROR = 6, /**< CUDA or one of its libraries failed */
    TH_UNAVAILABLE = 7,  /**< needs a library or a device that this build or machine lacks */
    TH_FAILED = 8        /**< raised by the client, through THError or THAssert */
} THStatus;

#endif
