// The modem's kernels that are compiled ahead, with its forms for the staged executor.
#include "modem/engine.hpp"
#include "modem/gpu/forms.cuh"
#include "modem/gpu/kernels.hpp"
#include "pipeline/gpu/catalog.cuh"

namespace twiddle::pipeline {

/// A thread for each group of labels.
template <bool Equalize>
struct Staged<modem::Demap<Equalize>> {
    modem::Demap<Equalize> stage;
    Tile tile;

    [[nodiscard]] unsigned rows() const { return tile.rows; }
    [[nodiscard]] int tasks() const { return stage.tables.carriers / modem::group_labels + 2; }

    __device__ void operator()(unsigned row, int group) const {
        const modem::Tables& tables = stage.tables;
        const modem::Symbol symbol{stage, tile.frame(row)};
        const modem::SymbolGroups groups = symbol.out_groups();
        if (group >= groups.count()) {
            return;
        }
        const std::uint64_t labels = modem::decide_eight(tables.alphabet, [&](int byte) {
            const int carrier = min(max(group * modem::group_labels - groups.lead() + byte, 0),
                                    tables.carriers - 1);
            return tile.read(row, tables.bins[carrier]) *
                   (Equalize ? symbol.weights()[carrier] : tables.flat_weight);
        });
        groups.store(symbol.output<std::uint8_t>(), group, labels, symbol.is_last());
    }
};

/// A thread for each value that it writes.
template <>
struct Staged<modem::DemapValues> {
    modem::DemapValues stage;
    Tile tile;

    [[nodiscard]] unsigned rows() const { return tile.rows; }
    [[nodiscard]] int tasks() const { return stage.count(); }

    __device__ void operator()(unsigned row, int index) const {
        stage.write({stage, tile.frame(row)}, index,
                    [&](int carrier) { return tile.read(row, stage.tables.bins[carrier]); });
    }
};

}  // namespace twiddle::pipeline

namespace twiddle::modem {

const pipeline::Catalog& modem_catalog() {
    static const pipeline::Catalog catalog = [] {
        using detail::stages::Fft;
        using detail::stages::Ifft;
        using pipeline::add_fused;
        pipeline::Catalog kernels{"OFDM", "modem/gpu/forms.cuh"};
        add_fused<64, 4096, MapCarriers, Ifft, AddPrefix>(kernels);
        add_fused<64, 4096, DropPrefix, Fft, Demap<true>>(kernels);
        add_fused<64, 4096, DropPrefix, Fft, DemapValues>(kernels);
        add_fused<64, 4096, MapCarriers, Ifft, Fft, Demap<false>>(kernels);
        add_tile_kernels(kernels);
        pipeline::add_staged<MapCarriers, DropPrefix, AddPrefix, Demap<true>, Demap<false>,
                             DemapValues>(kernels);
        return kernels;
    }();
    return catalog;
}

}  // namespace twiddle::modem
