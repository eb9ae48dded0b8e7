// The options that say which particles to draw, and from where.
#pragma once

#include <optional>
#include <variant>

#include "command.hpp"
#include "render/lengths.hpp"
#include "twiddle/camera.hpp"
#include "twiddle/snapshot.hpp"

namespace twiddle::cli {

/// Declares the options for the particles' values and kernels.
void declare_smoothing(Command& command, SnapshotOptions& options);

/// Exactly `count` numbers between commas.
std::vector<double> parse_numbers(const std::string& text, std::size_t count);

class ViewOptions {
public:
    void declare(Command& command);
    /// Throws UsageError for what is wrong whatever the particles.
    void check() const;
    /// The camera, framed where the options are silent. For an orbit it suits every frame.
    [[nodiscard]] Camera camera(const Snapshot& snapshot, bool orbits, unsigned threads);

    [[nodiscard]] bool is_slice() const { return slice_.has_value(); }
    [[nodiscard]] bool follows_spin() const { return face_on_ || edge_on_; }
    [[nodiscard]] bool is_in_rest_frame() const { return rest_frame_; }
    [[nodiscard]] Rotation axis() const { return axis_.value_or(Rotation{}); }
    /// From the axis. After `camera`, they include the turn to a disc's face or edge.
    [[nodiscard]] const Vector3& degrees() const { return degrees_; }

private:
    enum class Landmark : std::uint8_t { middle, densest, mass };

    [[nodiscard]] Vector3 center(const Snapshot& snapshot, const std::optional<Vector3>& box,
                                 unsigned threads) const;
    [[nodiscard]] double width(const Snapshot& snapshot, const Camera& camera, bool orbits) const;

    std::variant<Landmark, std::array<Length, 3>> center_ = Landmark::middle;
    std::optional<Length> width_;
    std::optional<Length> depth_;
    Length beam_;
    std::optional<std::variant<Landmark, Length>> slice_;
    std::pair<std::size_t, std::size_t> size_{Camera{}.columns, Camera{}.rows};
    std::optional<Rotation> axis_;
    Vector3 degrees_{};
    bool face_on_ = false;
    bool edge_on_ = false;
    bool rest_frame_ = false;
    bool periodic_ = false;
};

}  // namespace twiddle::cli
