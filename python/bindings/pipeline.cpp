// A pipeline's list of stages, and the expressions that it maps.
#include <algorithm>
#include <array>
#include <utility>

#include "arrays.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;
using Operation = Expression::Operation;

Operation parse_operation(std::string_view name) {
    using Entry = std::pair<std::string_view, Operation>;
    static constexpr auto operations = std::to_array<Entry>({
        {"add", Operation::add},           {"subtract", Operation::subtract},
        {"multiply", Operation::multiply}, {"divide", Operation::divide},
        {"power", Operation::power},       {"negative", Operation::negative},
        {"less", Operation::less},         {"less_equal", Operation::less_equal},
        {"equal", Operation::equal},       {"where", Operation::where},
        {"abs", Operation::abs},           {"conj", Operation::conj},
        {"real", Operation::real},         {"imag", Operation::imag},
        {"angle", Operation::angle},       {"sqrt", Operation::sqrt},
        {"exp", Operation::exp},           {"log", Operation::log},
        {"log10", Operation::log10},       {"sin", Operation::sin},
        {"cos", Operation::cos},           {"minimum", Operation::minimum},
        {"maximum", Operation::maximum},
    });
    const auto* const found = std::ranges::find(operations, name, &Entry::first);
    if (found == operations.end()) {
        throw ArgumentError("an expression has no operation " + std::string{name});
    }
    return found->second;
}

void bind_expression(nb::module_& module) {
    nb::class_<Expression>(module, "Expression")
        .def("__init__",
             [](Expression* self, std::string_view operation, std::vector<Expression> operands) {
                 new (self) Expression{parse_operation(operation), std::move(operands)};
             })
        .def_static("placeholder", &Expression::placeholder)
        .def_static("real_constant", [](double value) { return Expression{value}; })
        .def_static("complex_constant",
                    [](std::complex<double> value) { return Expression{value}; });
}

}  // namespace

void bind_pipeline(nb::module_& module) {
    bind_expression(module);
    nb::class_<Pipeline>(module, "Pipeline")
        .def(nb::init<std::size_t, std::size_t>())
        .def_prop_ro("takes_complex", &Pipeline::takes_complex)
        .def("multiply", [](const Pipeline& self,
                            const InArray& table) { return self.multiply(table_of(table)); })
        .def("mix", &Pipeline::mix)
        .def("detrend", &Pipeline::detrend)
        .def("pad", &Pipeline::pad)
        .def("crop", &Pipeline::crop)
        .def("fold", &Pipeline::fold)
        .def("power", &Pipeline::power)
        .def("map",
             [](const Pipeline& self, const Expression& function) { return self.map(function); })
        .def("fft", &Pipeline::fft)
        .def("ifft", &Pipeline::ifft)
        .def("rfft", &Pipeline::rfft)
        .def("irfft", &Pipeline::irfft, "size"_a = nb::none())
        .def("bands", [](const Pipeline& self,
                         const InArray& matrix) { return self.bands(table_of(matrix)); })
        .def("peak", &Pipeline::peak)
        .def("reduce", &Pipeline::reduce, "how"_a, "every"_a = nb::none())
        .def("overlap_add", &Pipeline::overlap_add)
        .def("join", &Pipeline::join)
        .def("with_table", [](const Pipeline& self, std::size_t index, const InArray& table) {
            return self.with_table(index, table_of(table));
        });
}

}  // namespace twiddle::python
