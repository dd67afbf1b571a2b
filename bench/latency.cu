/* What a call costs beside bare CUDA: a small op, a small sum to the host, and the start of a process. */
#include <THC/THC.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

static __global__ void empty() {}

/* The median over `rounds` of each function's time in microseconds. They alternate, so that drift hits both. */
template <typename Ours, typename Bare>
static void compare(const char *name, int rounds, int calls, Ours ours, Bare bare, bool wait)
{
    std::vector<double> times[2];
    for (int round = 0; round < 2 * rounds; round++) {
        const auto began = std::chrono::steady_clock::now();
        for (int call = 0; call < calls; call++)
            round % 2 ? bare() : ours();
        if (wait)
            cudaDeviceSynchronize();
        const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - began;
        times[round % 2].push_back(taken.count() / calls);
    }
    for (auto &list : times)
        std::sort(list.begin(), list.end());
    const double our_time = times[0][rounds / 2], bare_time = times[1][rounds / 2];
    printf("%-34s%10.2f us, bare CUDA %10.2f us: %.2fx\n", name, our_time, bare_time, our_time / bare_time);
}

static void run(const std::string &program)
{
    fflush(stdout);
    if (fork() == 0) {
        execl(program.c_str(), program.c_str(), "--first-result", nullptr);
        _exit(1);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0)
        THError("%s failed", program.c_str());
}

int main(int argc, char **argv)
{
    const std::string self = argv[0], bare = self.substr(0, self.rfind('/') + 1) + "context";
    if (argc == 1)
        compare(
            "process start to first result", 5, 1, [&] { run(self); }, [&] { run(bare); }, false);

    THCState *state = THCState_alloc();
    THCudaInit(state);
    THCudaTensor *t = THCudaTensor_newWithSize1d(state, 1024);
    THCudaTensor_fill(state, t, 1);
    if (argc > 1)
        return THCudaTensor_sumall(state, t) != 1024;

    compare(
        "add a scalar to 1,024 floats", 31, 2000, [&] { THCudaTensor_add(state, t, t, 1); }, [] { empty<<<1, 1>>>(); },
        true);
    compare(
        "sum 1,024 floats to the host", 31, 500, [&] { THCudaTensor_sumall(state, t); },
        [] {
            empty<<<1, 1>>>();
            cudaStreamSynchronize(nullptr);
        },
        true);
}
