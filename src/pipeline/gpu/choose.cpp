// Chooses a list's executor on a card: a kernel of the catalogue, one compiled now, or the staged
// one.
#include <algorithm>
#include <optional>

#include "core/gpu/kernel_headers.hpp"
#include "core/gpu/module.hpp"
#include "pipeline/gpu/catalog.hpp"
#include "pipeline/kernel_source.hpp"
#include "twiddle/error.hpp"

namespace twiddle::pipeline {
namespace {

/// A bit for each stage of the kernel that the list has, or nothing if the kernel cannot run it.
std::optional<std::uint64_t> match(const FusedKernel& kernel, const std::vector<Forms>& list) {
    std::uint64_t used = 0;
    auto next = list.begin();
    for (std::size_t place = 0; place < kernel.stages.size(); ++place) {
        if (next != list.end() && std::ranges::count(*next, kernel.stages[place]) != 0) {
            used |= std::uint64_t{1} << place;
            ++next;
        } else if ((kernel.traits.optional >> place & 1) == 0) {
            return std::nullopt;
        }
    }
    return next == list.end() ? std::optional{used} : std::nullopt;
}

FusedKernel compile(const List& list, const KernelSource& source, const gpu::GpuBackend& card) {
    const gpu::Module& module =
        gpu::Module::load({source.text, gpu::kernel_headers(), source.kernel}, card);
    stages::KernelTraits traits;
    module.read_variable(traits_variable, std::as_writable_bytes(std::span{&traits, 1}));
    return {describe_kernel(module.function(), traits), list.size(), list.height(),
            Forms(list.forms().size()), traits};
}

}  // namespace

std::unique_ptr<Executor> make_gpu_executor(const List& list, const Target& target,
                                            const Catalog& catalog) {
    const auto or_staged = [&](std::unique_ptr<Executor> fused) {
        return fused ? std::move(fused)
                     : make_staged_executor(list, target, catalog,
                                            "a frame does not fit the card's shared memory");
    };
    const std::vector<Forms> forms = list.forms();
    for (const FusedKernel& kernel : catalog.fused) {
        // The catalogue's kernels know nothing of tracks, and would run them together.
        const bool fits =
            kernel.size == list.size() && kernel.height == list.height() && !list.has_tracks();
        if (const auto used = fits ? match(kernel, forms) : std::nullopt) {
            return or_staged(make_fused_executor(list, target, catalog.name, kernel, *used));
        }
    }
    if (const std::optional<std::string> problem = gpu::compiler_problem()) {
        return make_staged_executor(list, target, catalog, *problem);
    }
    const List fusible = list.with_chirps();
    const KernelSource source{fusible, catalog.header};
    try {
        if (const std::optional<LongSource> long_source = LongSource::of(list)) {
            return or_staged(make_long_executor(list, target, catalog.name, *long_source));
        }
        if (source.problem.empty()) {
            const FusedKernel kernel = compile(fusible, source, gpu::gpu_backend(target.backend));
            return or_staged(
                make_fused_executor(fusible, target, catalog.name, kernel, ~std::uint64_t{0}));
        }
    } catch (const DeviceError& error) {
        return make_staged_executor(list, target, catalog, error.what());
    }
    return make_staged_executor(list, target, catalog, source.problem);
}

const Catalog& empty_catalog() {
    static const Catalog catalog{"pipeline"};
    return catalog;
}

}  // namespace twiddle::pipeline
