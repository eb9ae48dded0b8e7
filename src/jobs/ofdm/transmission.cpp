// The "twiddle:ofdm" field of a recording's metadata.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "modem/packets/format.hpp"
#include "twiddle/error.hpp"
#include "twiddle/ofdm_file.hpp"

namespace twiddle {
namespace {

using detail::concat;
using detail::quote;
using Json = nlohmann::ordered_json;

constexpr const char* field_name = "ofdm";
constexpr int plain_version = 1;
constexpr int packet_version = 2;

/// The JSON library would cut a number that does not fit down to size, so this checks it first.
template <class T>
T whole(const Json& value, const char* name) {
    constexpr double largest = 0x1p53;
    const double number = value.is_number() ? value.get<double>() : 0.5;
    if (number != std::floor(number) || std::abs(number) > largest ||
        !std::in_range<T>(static_cast<std::int64_t>(number))) {
        throw ArgumentError(concat(name, " must hold whole numbers within its range"));
    }
    return static_cast<T>(number);
}

template <class T>
std::vector<T> wholes(const Json& object, const char* name) {
    std::vector<T> numbers;
    for (const Json& value : object.at(name)) {
        numbers.push_back(whole<T>(value, name));
    }
    return numbers;
}

/// As runs of neighbours, each [first, last].
Json to_runs(const std::vector<int>& carriers) {
    Json runs = Json::array();
    for (const int carrier : carriers) {
        if (runs.empty() || runs.back()[1] != carrier - 1) {
            runs.push_back({carrier, carrier});
        }
        runs.back()[1] = carrier;
    }
    return runs;
}

std::vector<int> from_runs(const Json& runs) {
    std::vector<int> carriers;
    for (const Json& run : runs) {
        const std::int64_t last = whole<int>(run.at(1), "data");
        for (std::int64_t carrier = whole<int>(run.at(0), "data"); carrier <= last; ++carrier) {
            if (carriers.size() == OfdmLayout::max_fft_size) {
                throw ArgumentError("it lists more data carriers than any symbol has");
            }
            carriers.push_back(static_cast<int>(carrier));
        }
    }
    return carriers;
}

OfdmTransmission parse(const Json& field) {
    const Json& version = field.at("version");
    if (version != plain_version && version != packet_version) {
        throw ArgumentError(concat("its version is not ", plain_version, " or ", packet_version,
                                   "; use a newer Twiddle"));
    }
    OfdmTransmission result;
    OfdmLayout& layout = result.modem.layout;
    layout = {.fft_size = whole<std::size_t>(field.at("fft"), "fft"),
              .data = from_runs(field.at("data")),
              .prefixes = wholes<std::size_t>(field, "prefixes"),
              .pilot_signs = wholes<int>(field, "pilot_signs")};
    for (const Json& pilot : field.at("pilots")) {
        layout.pilots.push_back({whole<int>(pilot.at(0), "pilots"),
                                 {pilot.at(1).get<float>(), pilot.at(2).get<float>()}});
    }
    layout.validate();
    result.modem.constellation = {parse_modulation(field.at("modulation").get<std::string>()),
                                  parse_labels(field.at("labels").get<std::string>())};
    result.payload_bytes = whole<std::uint64_t>(field.at("payload_bytes"), "payload_bytes");
    result.crc32 = whole<std::uint32_t>(field.at("crc32"), "crc32");
    if (version == packet_version) {
        result.packets = {parse_code_rate(field.at("code_rate").get<std::string>()),
                          whole<std::uint16_t>(field.at("packet_bytes"), "packet_bytes")};
        static_cast<void>(result.packet_count());  // It checks their length.
    }
    return result;
}

}  // namespace

std::uint64_t OfdmTransmission::packet_count() const {
    if (packets && packets->packet_bytes == 0) {
        throw ArgumentError("packet_bytes must be more than zero");
    }
    return packets
               ? std::max<std::uint64_t>(detail::divide_up(payload_bytes, packets->packet_bytes), 1)
               : 0;
}

std::uint64_t OfdmTransmission::symbols() const {
    if (packets) {
        const twiddle::packets::Format format{modem.layout};
        const auto symbols_for = [&](std::size_t bytes) {
            return format.symbols_for(bytes, modem.constellation, packets->code_rate);
        };
        const std::uint64_t full = packet_count() - 1;
        return full * symbols_for(packets->packet_bytes) +
               symbols_for(payload_bytes - full * packets->packet_bytes);
    }
    const std::size_t symbol_bits = modem.layout.data.size() * modem.constellation.bits();
    if (symbol_bits == 0) {
        throw ArgumentError("the layout has no data carriers");
    }
    const std::size_t bits = detail::checked_product(payload_bytes, 8);
    return std::max<std::uint64_t>(detail::divide_up(bits, symbol_bits), 1);
}

OfdmTransmission OfdmTransmission::read(const RecordingInfo& info) {
    if (!info.extensions.contains(field_name)) {
        throw FileError(
            quote(info.name) +
            " has no OFDM layout in its metadata; give a recording from 'twiddle ofdm tx', or "
            "for packets give `packets` and their `layout`");
    }
    std::string problem;
    try {
        return parse(Json::parse(info.extensions.at(field_name)));
    } catch (const ArgumentError& error) {
        problem = error.what();
    } catch (const Json::exception& error) {
        problem = error.what();
        problem.erase(0, problem.find("] ") + 2);
    }
    throw FileError(concat("the OFDM layout in ", quote(info.name), " is broken: ", problem));
}

void OfdmTransmission::write(RecordingInfo& info) const {
    const OfdmLayout& layout = modem.layout;
    Json pilots = Json::array();
    for (const Pilot& pilot : layout.pilots) {
        pilots.push_back({pilot.carrier, pilot.value.real(), pilot.value.imag()});
    }
    Json field{{"version", packets ? packet_version : plain_version},
               {"payload_bytes", payload_bytes},
               {"crc32", crc32},
               {"modulation", to_string(modem.constellation.modulation)},
               {"labels", to_string(modem.constellation.labels)},
               {"fft", layout.fft_size},
               {"prefixes", layout.prefixes},
               {"data", to_runs(layout.data)},
               {"pilots", pilots},
               {"pilot_signs", layout.pilot_signs}};
    if (packets) {
        field["code_rate"] = to_string(packets->code_rate);
        field["packet_bytes"] = packets->packet_bytes;
    }
    info.extensions[field_name] = field.dump();
}

}  // namespace twiddle
