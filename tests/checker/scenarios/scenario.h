// Many small kernels in one program, which runs the one that its first argument names.
//
// A second argument sets `broken`. The run must then give exactly the findings that the comments mark:
//   <- SEVERITY KIND RULE    the line at which a finding is seen; several are parted by "; "
//   <- other                 another line that a finding shows
//   says: TEXT               words that a finding must have
// Otherwise it must give none, even with automatic synchronisation off. A comment on the first line can change that:
//   auto-sync repairs it     the findings come only with automatic synchronisation off
//   needs auto-sync          the kernel is correct only with it on
//   pedantic                 the findings come only with --pedantic
#pragma once
#include <map>
#include <numeric>
#include <string>

#include "harness.h"
#include "kernel_operator.h"
using namespace AscendC;

constexpr uint32_t COUNT = 8192, TILE = 256, TILE_BYTES = TILE * sizeof(float);

// Each has COUNT elements. `x` counts up from 0, `blank` is unwritten, and the others are zeros.
struct Pointers {
    __gm__ float *xPtr, *yPtr, *blankPtr;
    __gm__ int32_t* wordsPtr;
    bool broken;
};

struct Kernel : Pointers {
    __attribute__((noinline)) Kernel(const Pointers& pointers) : Pointers(pointers) {
        x.SetGlobalBuffer(xPtr), y.SetGlobalBuffer(yPtr), blank.SetGlobalBuffer(blankPtr);
        words.SetGlobalBuffer(wordsPtr), halves.SetGlobalBuffer((__gm__ half*)wordsPtr);
    }
    GlobalTensor<float> x, y, blank;
    GlobalTensor<int32_t> words;
    GlobalTensor<half> halves; // the same memory as `words`
    const int64_t core = GetBlockIdx();

    LocalTensor<float> a{TPosition::VECCALC, 0, TILE}, b{TPosition::VECCALC, TILE_BYTES, TILE};
    LocalTensor<float> c{TPosition::VECCALC, 2 * TILE_BYTES, TILE};
    LocalTensor<int32_t> ints{TPosition::VECCALC, 4 * TILE_BYTES, 2 * TILE};
    LocalTensor<half> l1{TPosition::A1, 0, COUNT}, left{TPosition::A2, 0, COUNT}, right{TPosition::B2, 0, COUNT};
    LocalTensor<float> sums{TPosition::CO1, 0, COUNT};
};

#define SYNC(event) (SetFlag<HardEvent::event>(EVENT_ID5), WaitFlag<HardEvent::event>(EVENT_ID5))
// These wait for everything afterwards, and so take part in no race.
#define FILL(tensor, value) (Duplicate(tensor, value, tensor.GetSize()), PipeBarrier<PIPE_ALL>())
#define STORE(dst, src, count) (PipeBarrier<PIPE_ALL>(), DataCopy(dst, src, count), PipeBarrier<PIPE_ALL>())
#define LOAD_OPERANDS()                                                                                                \
    (InitConstValue(left, InitConstValueParams<half>(1, 32, 0, 1)),                                                    \
     InitConstValue(right, InitConstValueParams<half>(1, 32, 0, 1)), PipeBarrier<PIPE_ALL>())

using Body = void (*)(Kernel&);
#define RUN_BODY { Kernel kernel(pointers); body(kernel); }
__global__ __vector__ void on_VECTOR(Body body, Pointers pointers) RUN_BODY
__global__ __cube__ void on_CUBE(Body body, Pointers pointers) RUN_BODY
__global__ __mix__(0, 1) void on_MIX_VECTOR(Body body, Pointers pointers) RUN_BODY
__global__ __mix__(1, 0) void on_MIX_CUBE(Body body, Pointers pointers) RUN_BODY
__global__ __mix__(1, 1) void on_MIX_PAIR(Body body, Pointers pointers) RUN_BODY
__global__ __mix__(1, 2) void on_MIX(Body body, Pointers pointers) RUN_BODY

struct Host : Pointers {
    aclrtStream stream;
};
inline std::map<std::string, void (*)(Host&)> scenarios;

#define HOST(name)                                                                                                     \
    struct name : Host { void Run(); };                                                                                \
    const bool has_##name = scenarios[#name] = [](Host& host) { name{host}.Run(); };                                   \
    void name::Run()
#define ON(kernel, name, blocks)                                                                                       \
    struct name : Kernel { void Run(); };                                                                              \
    const bool has_##name = scenarios[#name] = [](Host& host) {                                                        \
        kernel<<<blocks, 0, host.stream>>>([](Kernel& given) { name{given}.Run(); }, host);                            \
    };                                                                                                                 \
    void name::Run()
#define VECTOR(name, blocks) ON(on_VECTOR, name, blocks)
#define CUBE(name, blocks) ON(on_CUBE, name, blocks)
#define MIX_VECTOR(name, blocks) ON(on_MIX_VECTOR, name, blocks)
#define MIX_CUBE(name, blocks) ON(on_MIX_CUBE, name, blocks)
#define MIX_PAIR(name, blocks) ON(on_MIX_PAIR, name, blocks)
#define MIX(name, blocks) ON(on_MIX, name, blocks)

int main(int argc, char** argv) {
    harness::Device device;
    std::vector<float> values(COUNT);
    std::iota(values.begin(), values.end(), 0.0f);
    harness::Buffer<float> x(values), y{std::vector<float>(COUNT)}, blank(COUNT);
    harness::Buffer<int32_t> words{std::vector<int32_t>(COUNT)};
    Host host{{x.Data(), y.Data(), blank.Data(), words.Data(), argc > 2}, device.stream};
    scenarios.at(argv[1])(host);
    device.Wait();
    y.Download();
}
