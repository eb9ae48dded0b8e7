// The options that say which particles to draw, and from where.
#pragma once

#include <optional>

#include "command.hpp"
#include "twiddle/camera.hpp"
#include "twiddle/snapshot.hpp"

namespace twiddle::cli {

void declare_snapshot(Command& command, SnapshotOptions& options);

/// Exactly `count` numbers between commas.
std::vector<double> parse_numbers(const std::string& text, std::size_t count);

class ViewOptions {
public:
    void declare(Command& command);
    /// Throws UsageError for what is wrong whatever the particles.
    void check() const;
    /// The camera, framed where the options are silent. For an orbit it suits every frame.
    [[nodiscard]] Camera camera(const Snapshot& snapshot, bool orbits) const;
    [[nodiscard]] const Rotation& axis() const { return axis_; }
    [[nodiscard]] const Vector3& degrees() const { return degrees_; }

private:
    Camera camera_;
    std::optional<Vector3> center_;
    std::optional<double> width_;
    std::pair<std::size_t, std::size_t> size_{camera_.columns, camera_.rows};
    Rotation axis_;
    Vector3 degrees_{};
    bool periodic_ = false;
};

}  // namespace twiddle::cli
