// Kernels that are compiled at run time.
#include <sys/stat.h>

#include <array>
#include <fstream>
#include <future>

#include "core/gpu/compiler.hpp"
#include "core/gpu/module.hpp"
#include "core/gpu/shared_library.hpp"
#include "support/cache.hpp"
#include "support/devices.hpp"
#include "twiddle/cuda_libraries.hpp"

namespace twiddle::test::nvrtc_test {
namespace {

namespace fs = std::filesystem;
using gpu::check;
using gpu::compile;
using testing::HasSubstr;
using testing::StartsWith;

// The text stops short of its literal's end, as a view may.
constexpr std::array headers{gpu::SourceFile{
    "twiddle/base.hpp", std::string_view{"constexpr int base = 40;#error"}.substr(0, 24)}};

gpu::Program tiny_program() {
    return {.source = R"(#include "twiddle/base.hpp"
                extern "C" { __device__ int result = 7; }
                int plus_base(int value) { return base + value; }
                template <int Step>
                __global__ void add(int value) { result = plus_base(value) + Step; })",
            .headers = headers,
            .kernel = "add<1>"};
}

/// A file that is written again gets another number.
ino_t inode_of(const fs::path& file) {
    struct stat status{};
    EXPECT_EQ(stat(file.c_str(), &status), 0);
    return status.st_ino;
}

class Compiler : public testing::Test {
protected:
    void SetUp() override {
        if (const auto problem = gpu::compiler_problem()) {
            GTEST_SKIP() << *problem;
        }
    }

    TemporaryCache cache;
    gpu::Program program = tiny_program();
};

TEST_F(Compiler, TheSecondCompileComesFromTheDisk) {
    const gpu::Binary first = compile(program, 90);
    EXPECT_EQ(first.kernel, "_Z3addILi1EEvi");
    EXPECT_THAT(first.image, StartsWith("\177ELF"));
    const ino_t written = inode_of(cache.files().at(0));
    const gpu::Binary second = compile(program, 90);
    EXPECT_EQ(second.kernel, first.kernel);
    EXPECT_TRUE(second.image == first.image);
    ASSERT_EQ(cache.files().size(), 1);
    EXPECT_EQ(inode_of(cache.files()[0]), written);
}

TEST_F(Compiler, ADamagedEntryIsCompiledAgain) {
    const gpu::Binary first = compile(program, 90);
    const fs::path file = cache.files().at(0);
    const std::uintmax_t size = fs::file_size(file);
    fs::resize_file(file, size - 100);
    EXPECT_TRUE(compile(program, 90).image == first.image);
    EXPECT_EQ(fs::file_size(file), size);
}

TEST_F(Compiler, EachChangeGivesOtherCode) {
    const std::string first = compile(program, 90).image;
    const std::array other{gpu::SourceFile{"twiddle/base.hpp", "constexpr int base = 41;"}};
    const std::string longer = program.source + "\n__global__ void another() {}";
    EXPECT_TRUE(compile(program, 80).image != first);
    EXPECT_TRUE(compile({program.source, other, program.kernel}, 90).image != first);
    EXPECT_TRUE(compile({longer, headers, program.kernel}, 90).image != first);
    EXPECT_TRUE(compile({program.source, headers, "add<2>"}, 90).image != first);
    EXPECT_EQ(cache.files().size(), 5);
}

TEST_F(Compiler, ANewerCardGetsPtxAndAnOlderOneIsRefused) {
    EXPECT_THAT(compile(program, 990).image, HasSubstr(".entry _Z3addILi1EEvi"));
    EXPECT_THAT(error_from<DeviceError>([&] { compile(program, 20); }), HasSubstr("sm_20"));
}

TEST_F(Compiler, AnErrorIsReportedOnOneLineAndNotKept) {
    program.source += "\nint wrong() { return missing; }";
    const std::string message = error_from<DeviceError>([&] { compile(program, 90); });
    EXPECT_THAT(message, HasSubstr("\"missing\" is undefined"));
    EXPECT_THAT(message, testing::Not(HasSubstr("\n")));
    EXPECT_TRUE(cache.files().empty());
}

TEST_F(Compiler, CanBeSwitchedOff) {
    const WithVariable off{"TWIDDLE_NVRTC", "off"};
    EXPECT_THAT(gpu::compiler_problem().value_or(""), HasSubstr("TWIDDLE_NVRTC=off"));
    EXPECT_THROW(compile(program, 90), DeviceError);
}

TEST(SharedLibrary, IsFoundInAnAddedFolderWithoutBeingLoaded) {
    const TemporaryCache place;
    const fs::path file = place.base() / "libtwiddle-test.so.1";
    std::ofstream{file} << "not a library";
    EXPECT_FALSE(gpu::SharedLibrary::locate(file.filename()));
    add_cuda_library_folder(place.base());
    EXPECT_EQ(gpu::SharedLibrary::locate(file.filename()), file);
    EXPECT_THAT(error_from<DeviceError>([&] { gpu::SharedLibrary{file}; }), HasSubstr("reinstall"));
}

int result_of(const gpu::Module& loaded) {
    int result = 0;
    loaded.read_variable("result", std::as_writable_bytes(std::span{&result, 1}));
    return result;
}

TEST_F(OnGpu, ACompiledKernelLoadsDuringACaptureAndRuns) {
    if (const auto problem = gpu::compiler_problem()) {
        GTEST_SKIP() << *problem;
    }
    const TemporaryCache cache;
    const gpu::GpuBackend& card = gpu::gpu_backend(*detail::open_gpu(0));
    const gpu::Stream stream = gpu::make_stream();
    const auto load = [&] { return &gpu::Module::load(tiny_program(), card); };

    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "capture");
    const gpu::Module& loaded = *std::async(std::launch::async, load).get();
    EXPECT_EQ(load(), &loaded);
    EXPECT_EQ(result_of(loaded), 7);
    check(cudaStreamEndCapture(stream.get(), &graph), "capture");
    check(cudaGraphDestroy(graph), "destroy");

    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, loaded.function()), "ask");
    EXPECT_GT(attributes.numRegs, 0);
    int value = 100;
    std::array<void*, 1> parameters{&value};
    check(cudaLaunchKernel(loaded.function(), 1, 1, parameters.data(), 0, stream.get()), "launch");
    check(cudaStreamSynchronize(stream.get()), "wait");
    EXPECT_EQ(result_of(loaded), 141);

    std::array<std::byte, 8> too_many{};
    EXPECT_THROW(loaded.read_variable("result", too_many), ArgumentError);
    EXPECT_THROW(loaded.read_variable("missing", too_many), DeviceError);
}

}  // namespace
}  // namespace twiddle::test::nvrtc_test
