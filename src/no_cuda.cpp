// What a build without CUDA has in place of the gpu folders. No GPU can be opened, so the engines
// are never asked for.
#include <cstdlib>
#include <filesystem>

#include "core/backend.hpp"
#include "core/profiler.hpp"
#include "dsp/catalog.hpp"
#include "dsp/loops.hpp"
#include "fft/engine.hpp"
#include "fft/strided.hpp"
#include "modem/engine.hpp"
#include "modem/trial_engine.hpp"
#include "render/engine.hpp"
#include "render/power/engine.hpp"
#include "spectrum/engine.hpp"
#include "spectrum/levels.hpp"
#include "twiddle/cuda_libraries.hpp"
#include "twiddle/error.hpp"

bool twiddle::has_cufft() {
    return false;
}

namespace twiddle::detail {
namespace {

[[noreturn]] void refuse() {
    throw DeviceError(
        "no GPU is available: this build has no CUDA; install the CUDA toolkit and build again, "
        "or use the CPU");
}

}  // namespace

ProfilerRange::ProfilerRange(const std::source_location& /*where*/) {}
ProfilerRange::~ProfilerRange() {}  // Not trivial, because with CUDA it ends the range.

bool has_card() {
    const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
    std::error_code ignored;
    return (visible == nullptr || *visible != '\0') &&
           std::filesystem::exists("/dev/nvidiactl", ignored);
}

int count_gpus() {
    refuse();
}

std::shared_ptr<Backend> open_gpu(int /*index*/) {
    refuse();
}

std::unique_ptr<StridedFftEngine> make_gpu_strided_fft(const FftProblem& /*problem*/,
                                                       FftEngine& /*packed*/, Backend& /*backend*/,
                                                       Queue& /*queue*/) {
    refuse();
}

std::unique_ptr<FftEngine> make_gpu_fft(const FftProblem& /*problem*/, Backend& /*backend*/,
                                        Queue& /*queue*/) {
    refuse();
}

const pipeline::Catalog& spectrum_catalog() {
    refuse();
}

void split_on_gpu(Queue& /*queue*/, const std::byte* /*interleaved*/, std::byte* /*rows*/,
                  std::size_t /*channels*/, std::size_t /*sample_bytes*/, std::size_t /*samples*/,
                  std::size_t /*pitch*/) {
    refuse();
}

void write_levels_on_gpu(Queue& /*queue*/, const WriteLevels& /*write*/) {
    refuse();
}

void run_loop_on_gpu(Queue& /*queue*/, const Loop& /*loop*/, std::size_t /*count*/) {
    refuse();
}

const pipeline::Catalog& dsp_catalog() {
    refuse();
}

}  // namespace twiddle::detail

namespace twiddle::pipeline {

std::unique_ptr<Executor> make_gpu_executor(const List& /*list*/, const Target& /*target*/,
                                            const Catalog& /*catalog*/) {
    detail::refuse();
}

void join_on_gpu(detail::Queue& /*queue*/, const stages::JoinGroups& /*join*/,
                 std::size_t /*cells*/) {
    detail::refuse();
}

void finish_totals_on_gpu(detail::Queue& /*queue*/, const stages::FinishTotals& /*totals*/) {
    detail::refuse();
}

const Catalog& empty_catalog() {
    detail::refuse();
}

}  // namespace twiddle::pipeline

namespace twiddle::modem {

const pipeline::Catalog& modem_catalog() {
    detail::refuse();
}

std::unique_ptr<TrialEngine> make_gpu_trials(std::size_t /*size*/, bool /*is_faded*/,
                                             detail::Backend& /*backend*/,
                                             detail::Queue& /*queue*/) {
    detail::refuse();
}

}  // namespace twiddle::modem

namespace twiddle::render {

std::unique_ptr<RenderEngine> make_gpu_renderer(std::size_t /*particles*/,
                                                detail::Backend& /*backend*/,
                                                detail::Queue& /*queue*/) {
    detail::refuse();
}

std::unique_ptr<MeshEngine> make_gpu_mesh_engine(const Mesh& /*mesh*/, detail::Backend& /*backend*/,
                                                 detail::Queue& /*queue*/) {
    detail::refuse();
}

}  // namespace twiddle::render
