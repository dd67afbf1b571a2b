/* The demo's model on several GPUs, one MPI rank for each: mpiexec -n 2 data_parallel FILE STEPS [WEIGHTS]
 * Each rank takes a share of the batch. NCCL sums the gradients, or MPI does if they are in host memory. */
#include <mpi.h>
#ifdef WITH_NCCL
#include <nccl.h>
#endif

#include "model.h"
#include "text.h"

enum { BATCH = 256 };
static int rank, ranks;

static int on_gpu(void)
{
    return strcmp(THCBackendName(), "cuda") == 0;
}

#ifdef WITH_NCCL
static void check_nccl(ncclResult_t result)
{
    if (result != ncclSuccess)
        THError("NCCL: %s", ncclGetErrorString(result));
}

static void sum_on_gpus(float *values, ptrdiff_t count)
{
    static ncclComm_t communicator;
    if (!communicator) {
        ncclUniqueId id;
        if (rank == 0)
            check_nccl(ncclGetUniqueId(&id));
        MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
        check_nccl(ncclCommInitRank(&communicator, ranks, id, rank));
    }
    check_nccl(
        ncclAllReduce(values, values, count, ncclFloat, ncclSum, communicator, THCState_getCurrentStream(state)));
}
#else
static void sum_on_gpus(TH_UNUSED float *values, TH_UNUSED ptrdiff_t count)
{
    THError("this program was built without NCCL; install it and rebuild, or set THC_BACKEND=host");
}
#endif

static void sum_over_ranks(THCudaTensor *t)
{
    float *values = THCudaTensor_data(state, t);
    const ptrdiff_t count = THCudaTensor_nElement(state, t);
    if (on_gpu())
        sum_on_gpus(values, count);
    else
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_FLOAT, MPI_SUM,
                      MPI_COMM_WORLD); // NOLINT(performance-no-int-to-ptr)
}

static void use_own_gpu(void)
{
    MPI_Comm machine = MPI_COMM_NULL;
    int local_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_free(&machine);
    if (on_gpu())
        THCudaSetDevice(state, local_rank);
}

/* As text, one number after another. */
static void save(THCudaTensor *weights, const char *path)
{
    THFloatTensor *host = THFloatTensor_newWithSize1d(weights->size[0]);
    THFloatTensor_copyCuda(state, host, weights);
    THFile *file = THDiskFile_new(path, "w", 0);
    THFile_writeFloat(file, host->storage);
    THFile_close(file);
    THFile_free(file);
    THFloatTensor_free(host);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int64_t steps = argc == 3 || argc == 4 ? strtoll(argv[2], NULL, 10) : 0;
    if (steps < 1 || ranks > BATCH) {
        fprintf(stderr, "usage, with at most %d ranks: %s FILE STEPS [WEIGHTS]\n", BATCH, argv[0]);
        MPI_Finalize();
        return 2;
    }
    const text t = read_text(argv[1]);

    /* One seed gives every rank the same weights and the same batches. */
    state = THCState_alloc();
    THCudaInit(state);
    use_own_gpu();
    THCRandom_manualSeed(state, 1);
    static model m;
    m = new_model(t.vocabulary);
    THCudaByteTensor *tokens = upload_tokens(t.tokens, t.length);
    THCudaLongTensor *places = THCudaLongTensor_newWithSize1d(state, BATCH);
    const int first = BATCH * rank / ranks, end = BATCH * (rank + 1) / ranks;
    THCudaLongTensor *share = THCudaLongTensor_newNarrow(state, places, 0, first, end - first);

    for (int64_t step = 1; step <= steps; step++) {
        THCudaLongTensor_clampedRandom(state, places, CONTEXT, t.training_length);
        load_batch(&m, tokens, share);
        forward(&m);
        if (rank == 0 && (step % 500 == 0 || step == steps))
            printf("step %5lld   loss %.3f   %d ranks on %s\n", (long long)step, total_loss(&m) / (end - first), ranks,
                   THCBackendName());
        backward(&m);
        sum_over_ranks(m.gradients);
        update(&m, 0.004 * (double)(steps - step + 1) / (double)steps);
    }
    if (rank == 0 && argc == 4)
        save(m.weights, argv[3]);
    free(t.tokens);
    MPI_Finalize();
    return 0;
}
