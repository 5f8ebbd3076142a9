// Runs the cases that program.py lays out: a plan of 64-bit words, and an image of every case's memories.
#pragma once
#include <array>
#include <fstream>

#include "../cases/harness.h"
#include "kernel_operator.h"
using namespace AscendC;

using Words = const __gm__ int64_t*;
using Bytes = __gm__ uint8_t*;

template <class T> __attribute__((noinline)) LocalTensor<T> local(TPosition position, Words w) {
    return LocalTensor<T>(position, w[0], w[1])[w[2]];
}

template <class T> __attribute__((noinline)) GlobalTensor<T> global(Bytes address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)address);
    return tensor;
}

template <class T> T number(int64_t word) {
    T value;
    __builtin_memcpy((void*)&value, &word, sizeof value);
    return value;
}

template <class T, int count> struct Variable {
    LocalTensor<T> home;
    T held[count] = {};
    T* values() { return held; }
    ~Variable() {
        for (int i = 0; i < count; ++i) home.SetValue(i, held[i]);
    }
};

inline constexpr IsResetLoad3dConfig KEEP_REGISTERS{false, false};

// A tensor that one statement sets and a later one uses.
template <class T> LocalTensor<T> kept;

// A statement has no raw pointer to check, and builds faster without the hooks for them.
#define STATEMENT(name) __attribute__((no_sanitize("thread"))) static void name(Words w, Bytes gm)

// The generated part of the program defines these.
void run_statement(int64_t index, Words w, Bytes gm);
void download(int64_t line, uint8_t* host, const uint8_t* device, size_t size);

// Where one of a case's on-chip memories lies in the image.
struct Area {
    int64_t offset, size, is_read_back;
};

// The image starts with a 32 x 32 identity matrix of int8, which is the same in ZZ and in ZN.
constexpr uint32_t IDENTITY_SIZE = 1024, IDENTITY_PLACE = 63 * 1024;

inline LocalTensor<int8_t> whole(TPosition position, Area area) { return {position, 0, uint32_t(area.size)}; }

inline void load_fractals(LocalTensor<int8_t> dst, Bytes source, int64_t size) {
    LoadData(dst, global<int8_t>(source), LoadData2DParams(0, size / 512, 1, 0, 0, false, 0));
}

// Only Mmad reads L0A and L0B, so their bytes leave as a product with the identity. L0B's come out transposed.
inline void read_back(TPosition position, Area area, Bytes image) {
    const bool is_left = position == TPosition::A2;
    const LocalTensor<int8_t> identity(is_left ? TPosition::B2 : TPosition::A2, IDENTITY_PLACE, IDENTITY_SIZE);
    const LocalTensor<int32_t> product(TPosition::CO1, 0, area.size);
    const uint16_t m = is_left ? area.size / 32 : 32, n = area.size / m;
    load_fractals(identity, image, IDENTITY_SIZE);
    PipeBarrier<PIPE_ALL>();
    const LocalTensor<int8_t> held = whole(position, area);
    Mmad(product, is_left ? held : identity, is_left ? identity : held, MmadParams(m, n, 32, 0, false, true));
    PipeBarrier<PIPE_ALL>();
    constexpr uint64_t SIGNED_TIMES_ONE = 1ull << 46 | 0x3F800000;
    Fixpipe(global<int8_t>(image + area.offset), product,
            FixpipeParamsV220(n, m, m, n, false, QuantMode_t::REQ8, SIGNED_TIMES_ONE, 1, 0, 0, 0));
    PipeBarrier<PIPE_ALL>();
}

inline void run_case(Words w, Bytes image) {
    constexpr TPosition POSITIONS[] = {TPosition::VECCALC, TPosition::A1, TPosition::A2, TPosition::B2};
    const Bytes gm = image + *w++;
    Area areas[4];
    for (int i = 0; i < 4; ++i, w += 3) {
        const Area area = areas[i] = {w[0], w[1], w[2]};
        if (area.size && i < 2) DataCopy(whole(POSITIONS[i], area), global<int8_t>(image + area.offset), area.size);
        if (area.size && i >= 2) load_fractals(whole(POSITIONS[i], area), image + area.offset, area.size);
    }
    for (int64_t calls = *w++; calls > 0; --calls, w += 2 + w[1]) {
        PipeBarrier<PIPE_ALL>();
        run_statement(w[0], w + 2, gm);
    }
    PipeBarrier<PIPE_ALL>();
    InitSocState();
    for (int i = 0; i < 4; ++i) {
        const Area area = areas[i];
        if (!area.is_read_back) continue;
        i < 2 ? DataCopy(global<int8_t>(image + area.offset), whole(POSITIONS[i], area), area.size)
              : read_back(POSITIONS[i], area, image);
    }
}

template <class T> std::vector<T> read_file(const char* path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    std::vector<T> content(file.tellg() / sizeof(T));
    file.seekg(0).read((char*)content.data(), content.size() * sizeof(T));
    return content;
}

enum Action { UPLOAD, LAUNCH, DOWNLOAD };

// The arguments name the host's actions, the plan, the image, and the file for what is downloaded.
template <class Launch> int drive(char** arguments, Launch launch) {
    harness::Device device;
    const auto actions = read_file<std::array<int64_t, 4>>(arguments[1]);
    const harness::Buffer<int64_t> plan(read_file<int64_t>(arguments[2]));
    std::vector<uint8_t> host = read_file<uint8_t>(arguments[3]);
    const harness::Buffer<uint8_t> image(host.size());
    for (const auto [action, start, size, line] : actions) {
        if (action == UPLOAD) aclrtMemcpy(image.Data() + start, size, &host[start], size, ACL_MEMCPY_HOST_TO_DEVICE);
        if (action == LAUNCH) launch(plan.Data() + start, image.Data(), device.stream), device.Wait();
        if (action == DOWNLOAD) download(line, &host[start], image.Data() + start, size);
    }
    return !std::ofstream(arguments[4], std::ios::binary).write((char*)host.data(), host.size());
}
