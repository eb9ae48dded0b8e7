// The server's side of the live render page.
#pragma once

#include <mutex>

#include "render/options.hpp"
#include "render/report.hpp"
#include "web/server.hpp"

namespace twiddle::cli {

class RenderPage {
public:
    /// `words` are the options that every view has in common, for its command line.
    RenderPage(const RenderReport& report, Renderer& renderer, const ViewOptions& view,
               const std::optional<ColorRange>& range, const std::vector<std::string>& words);

    /// Serves until Ctrl-C. The server has ended by the time it returns.
    void serve(std::unique_ptr<web::Server> server);

private:
    [[nodiscard]] std::string setup() const;
    [[nodiscard]] std::string image(const web::Query& query);

    const RenderReport& report_;
    Renderer& renderer_;
    const ViewOptions& view_;
    ColorRange first_range_;
    std::string command_;

    std::mutex mutex_;  // guards the renderer and all below
    Camera camera_;     // of the last image, which is kept for a change of colours
    Image image_;
    double seconds_;
};

}  // namespace twiddle::cli
