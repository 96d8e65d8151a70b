// The host of decode_loop.py: it patches one stream for each token, until the cache is full.
//
//     decode_loop FOLDER

#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "step.h"

constexpr uint64_t HEADS = 16, CONTEXT = 2048, WIDTH = 128;

void dispatch(const std::string &folder, const std::vector<char> &stream);

int main(int argc, char **argv) {
    const std::string folder = argc > 1 ? argv[1] : ".";
    std::ifstream file(folder + "/insts.bin", std::ios::binary);
    std::vector<char> stream(std::istreambuf_iterator<char>(file), {});
    if (!step_matches(stream.data(), stream.size())) {
        std::cerr << folder << "/insts.bin is not the stream that step.h was written for\n";
        return 1;
    }
    for (uint64_t tokens = 1;; tokens++) {
        uint64_t values[STEP_SITES];
        values[STEP_SITE_POSITION] = (tokens - 1) * WIDTH;
        values[STEP_SITE_TOKENS] = tokens;
        if (int refused = step_patch(stream.data(), stream.size(), values)) {
            const char *site = refused > 0 ? step_site_name(refused - 1) : "a buffer";
            std::cerr << "token " << tokens << " is past the range of " << site << "\n";
            return 0;
        }
        dispatch(folder, stream);
    }
}

#ifndef WITH_XRT

void dispatch(const std::string &, const std::vector<char> &stream) {
    std::cout.write(stream.data(), stream.size());
}

#else

// NOT RUN: this needs an npu2 and XRT. Its calls were checked against XRT's headers, and against
// the hosts of mlir-aie 3ca0193c.
#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_hw_context.h>
#include <xrt/xrt_kernel.h>

void dispatch(const std::string &folder, const std::vector<char> &stream) {
    static xrt::device device(0u);
    static xrt::xclbin xclbin(folder + "/final.xclbin");
    static xrt::hw_context context(device, device.register_xclbin(xclbin));
    static xrt::kernel kernel(context, "MLIR_AIE");
    static xrt::bo insts(device, stream.size(), XCL_BO_FLAGS_CACHEABLE, kernel.group_id(1));
    auto buffer = [](uint64_t tokens, int argument) {
        size_t bytes = HEADS * tokens * WIDTH * 2;
        return xrt::bo(device, bytes, XRT_BO_FLAGS_HOST_ONLY, kernel.group_id(3 + argument));
    };
    static xrt::bo keys = buffer(1, 0), cache = buffer(CONTEXT, 1), result = buffer(CONTEXT, 2);

    insts.write(stream.data());
    insts.sync(XCL_BO_SYNC_BO_TO_DEVICE);
    keys.sync(XCL_BO_SYNC_BO_TO_DEVICE);  // An engine writes the token's keys first.
    kernel(3u, insts, uint32_t(stream.size() / 4), keys, cache, result).wait2();
    result.sync(XCL_BO_SYNC_BO_FROM_DEVICE);
}

#endif
