// Transforms along any axes and with any strides, against direct sums in long double.
#include <algorithm>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/error.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::test::fft_strided_test {
namespace {

using Complex = std::complex<float>;
using Strides = std::vector<std::ptrdiff_t>;
using testing::HasSubstr;

TWIDDLE_ON_EACH_DEVICE(FftStrided);

/// How an array lies in its memory.
struct Order {
    std::vector<std::size_t> axes{};  ///< from the slowest; row-major if there are none
    std::vector<int> steps{};         ///< of each axis, as in a Python slice
    std::size_t margin = 0;           ///< unused elements before the array, and after each axis
};

/// An array of random values within a buffer of others.
template <class T>
struct Array {
    Array(const Device& device, const Shape& extents, Order order, unsigned seed) : shape(extents) {
        order.steps.resize(shape.rank(), 1);
        if (order.axes.empty()) {
            order.axes.resize(shape.rank());
            std::iota(order.axes.begin(), order.axes.end(), 0);
        }
        std::size_t size = 1;
        offset = order.margin;
        for (std::size_t index = shape.rank(); index-- > 0;) {
            const std::size_t axis = order.axes[index];
            strides[axis] = order.steps[axis] * static_cast<std::ptrdiff_t>(size);
            size *= static_cast<std::size_t>(std::abs(order.steps[axis]));
            offset += order.steps[axis] < 0 ? size * (shape[axis] - 1) : 0;
            size = size * shape[axis] + order.margin;
        }
        before = random_values<T>(size + order.margin, seed);
        memory = device.upload(std::span{before});
    }

    [[nodiscard]] StridedView<T> view() const { return {memory, shape, strides, offset}; }

    /// Where the element with this row-major index lies.
    [[nodiscard]] std::size_t place(std::size_t index) const {
        std::size_t sum = offset;
        for (std::size_t axis = shape.rank(); axis-- > 0; index /= shape[axis]) {
            sum += index % shape[axis] * static_cast<std::size_t>(strides[axis]);
        }
        return sum;
    }

    [[nodiscard]] std::vector<Exact> values() const {
        std::vector<Exact> exact(shape.size());
        for (std::size_t index = 0; index < exact.size(); ++index) {
            exact[index] = before[place(index)];
        }
        return exact;
    }

    Shape shape;
    Strides strides = Strides(shape.rank());
    std::size_t offset;
    std::vector<T> before;
    Buffer<T> memory;
};

/// A DFT of `length` points along one axis of a row-major array, of which `outputs` are kept. If
/// the axis has fewer points, the others are their mirror images.
void sum_along(std::vector<Exact>& values, Shape& shape, std::size_t axis, std::size_t length,
               std::size_t outputs, int sign) {
    std::vector<Exact> roots(length);
    for (std::size_t index = 0; index < length; ++index) {
        roots[index] =
            std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> * index / length);
    }
    const std::size_t inputs = shape[axis];
    const std::size_t width = Shape{shape.extents().subspan(axis + 1)}.size();
    shape = shape.with(axis, outputs);
    std::vector<Exact> sums(shape.size());
    for (std::size_t index = 0; index < sums.size(); ++index) {
        const std::size_t bin = index / width % outputs;
        const Exact* const line = &values[index / width / outputs * inputs * width + index % width];
        for (std::size_t point = 0; point < length; ++point) {
            sums[index] +=
                (point < inputs ? line[point * width] : std::conj(line[(length - point) * width])) *
                roots[point * bin % length];
        }
    }
    values = std::move(sums);
}

struct Case {
    Shape shape;  ///< of the signal
    std::vector<int> axes;
    Order in{};
    Order out{};
    Norm norm = Norm::backward;

    [[nodiscard]] std::size_t axis(std::size_t index) const {
        return (static_cast<std::size_t>(axes[index]) + shape.rank()) % shape.rank();
    }
    [[nodiscard]] FftOptions options() const {
        std::vector<std::size_t> lengths;
        for (std::size_t index = 0; index < axes.size(); ++index) {
            lengths.push_back(shape[axis(index)]);
        }
        return {.shape = Shape{lengths}, .norm = norm, .axes = axes};
    }
};

/// Checks the output's elements, and that all the others of its buffer are as they were.
template <class In, class Out>
void expect_transform(const Device& device, const Case& test, const Array<In>& in,
                      const Array<Out>& out, Direction direction) {
    const bool is_forward = direction == Direction::forward;
    std::vector<Exact> expected = in.values();
    Shape shape = in.shape;
    for (std::size_t index = 0; index < test.axes.size(); ++index) {
        const std::size_t axis = test.axis(index);
        sum_along(expected, shape, axis, test.shape[axis], out.shape[axis], is_forward ? -1 : 1);
    }
    const auto points = static_cast<long double>(test.options().shape.size());
    const long double divisor = test.norm == Norm::ortho                     ? std::sqrt(points)
                                : (test.norm == Norm::forward) == is_forward ? points
                                                                             : 1;
    std::vector<Out> got = device.download(out.memory);
    Distance distance;
    for (std::size_t index = 0; index < expected.size(); ++index) {
        const Exact wanted = expected[index] / divisor;
        const std::size_t place = out.place(index);
        distance.add(got[place], std::is_floating_point_v<Out> ? wanted.real() : wanted);
        got[place] = out.before[place];
    }
    EXPECT_LT(distance.value(), sizeof(std::real(Out{})) == sizeof(float) ? 1e-6 : 4e-15);
    EXPECT_TRUE(got == out.before) << "it wrote outside the output's elements";
}

template <class Plan, class Sample>
void check_plan(const Device& device, const Case& test) {
    using Bin = typename Plan::Complex;
    constexpr bool is_real = !std::is_same_v<Sample, Bin>;
    SCOPED_TRACE(to_string(test.shape) + " along " + testing::PrintToString(test.axes) +
                 (is_real ? ", real of " : ", complex of ") + std::to_string(sizeof(Sample)));
    const std::size_t halved = test.axis(test.axes.size() - 1);
    const Shape bins = is_real ? test.shape.with(halved, test.shape[halved] / 2 + 1) : test.shape;
    Plan plan{device, test.options()};

    const Array<Sample> signal{device, test.shape, test.in, 1};
    const Array<Bin> spectrum{device, bins, test.out, 2};
    plan.forward(signal.view(), spectrum.view());
    expect_transform(device, test, signal, spectrum, Direction::forward);
    EXPECT_TRUE(device.download(signal.memory) == signal.before);

    const Array<Bin> given{device, bins, test.in, 3};
    const Array<Sample> samples{device, test.shape, test.out, 4};
    plan.inverse(given.view(), samples.view());
    expect_transform(device, test, given, samples, Direction::inverse);
    EXPECT_TRUE(device.download(given.memory) == given.before);

    if constexpr (!is_real) {
        plan.forward(signal.view());
        expect_transform(device, test, signal, signal, Direction::forward);
    }
}

void check(const Device& device, const Case& test) {
    check_plan<Fft<float>, std::complex<float>>(device, test);
    check_plan<Fft<double>, std::complex<double>>(device, test);
    check_plan<RealFft<float>, float>(device, test);
    check_plan<RealFft<double>, double>(device, test);
}

TEST_P(FftStrided, EachAxisOfAContiguousArray) {
    for (const int axis : {0, 1, -1}) {
        check(device, {{12, 7, 37}, {axis}});
    }
    for (const Shape& shape : {Shape{64, 48}, Shape{130, 17}, Shape{53, 33}, Shape{300, 2},
                               Shape{2, 1100}, Shape{1, 40}, Shape{9, 1}}) {
        check(device, {shape, {0}});
    }
}

TEST_P(FftStrided, SeveralAxesInAnyOrder) {
    check(device, {{16, 10, 3}, {0, 1}});
    check(device, {.shape = {6, 5, 20}, .axes = {2, 0}, .norm = Norm::ortho});
    check(device, {.shape = {4, 2, 5, 6}, .axes = {-1, 0, 2}, .norm = Norm::forward});
    check(device, {{5, 3, 1}, {0, 2}});
}

TEST_P(FftStrided, TransposedPaddedSteppedAndReversedArrays) {
    const Order transposed{.axes = {1, 0}};
    const std::vector<Order> orders{{}, transposed, {.margin = 3}, {.steps = {-1, 2}}};
    for (const Order& in : orders) {
        for (const Order& out : orders) {
            check(device, {{16, 35}, {0}, in, out});
        }
    }
    check(device, {{3, 160}, {1}, {.margin = 1}, transposed});
    check(device, {{250}, {0}, {.steps = {3}}, {.steps = {-1}}});
}

TEST_P(FftStrided, SlowRandomLayouts) {
    std::mt19937 random{7};
    for (int round = 0; round < 60; ++round) {
        std::vector<std::size_t> extents(2 + random() % 3);
        std::ranges::generate(extents, [&] { return 1 + random() % (80 >> extents.size()); });
        const auto any_order = [&] {
            Order order{std::vector<std::size_t>(extents.size()), {}, random() % 2};
            std::iota(order.axes.begin(), order.axes.end(), 0);
            std::ranges::shuffle(order.axes, random);
            for (std::size_t axis = 0; axis < extents.size(); ++axis) {
                order.steps.push_back(std::array{1, 1, 1, -1, 2, -3}.at(random() % 6));
            }
            return order;
        };
        std::vector<std::size_t> axes = any_order().axes;
        axes.resize(1 + random() % std::min<std::size_t>(axes.size(), 3));
        check(device, {Shape{extents}, {axes.begin(), axes.end()}, any_order(), any_order()});
    }
}

/// It has several threads' tasks, and several of a GPU's pieces with a short one last.
TEST_P(FftStrided, SlowLargeBatchesOfImpulses) {
    constexpr std::size_t length = 1024;
    for (const Shape& shape : {Shape{1, length, 9001}, Shape{3, length, 3001}}) {
        const std::size_t width = shape[2];
        const auto shift = [&](std::size_t index) {
            return (index % width + index / width / length) % length;
        };
        std::vector<Complex> values(shape.size());
        for (std::size_t index = 0; index < values.size(); ++index) {
            values[index] = index / width % length == shift(index) ? 1 : 0;
        }
        const auto data = device.upload(std::span{values}, shape);
        Fft<float>{device, {.shape = {length}, .axes = {1}}}.forward(data);
        device.download(data, std::span{values});
        Distance distance;
        for (std::size_t index = 0; index < values.size(); index += 7) {
            const auto turns = static_cast<double>(index / width * shift(index) % length) / length;
            distance.add(values[index], std::polar(1.0, -2 * std::numbers::pi * turns));
        }
        EXPECT_LT(distance.value(), 1e-6);
    }
}

TEST_P(FftStrided, AnInputMayRepeatItsElements) {
    const Case frames{{2, 9, 32}, {2}};
    Array<float> samples{device, {3 * 8 + 32}, {}, 1};
    samples.shape = frames.shape;
    samples.strides = {0, 3, 1};
    const Array<Complex> bins{device, {2, 9, 17}, {}, 2};
    RealFft<float>{device, {.shape = {32}}}.forward(samples.view(),
                                                    bins.memory.reshape(bins.shape));
    expect_transform(device, frames, samples, bins, Direction::forward);
}

TEST_P(FftStrided, AViewMustLieWithinItsMemory) {
    const auto memory = device.allocate<Complex>({24});
    const auto refusal = [&](const Shape& shape, const Strides& strides, std::size_t offset) {
        return error_from<ArgumentError>(
            [&] { static_cast<void>(StridedView<Complex>{memory, shape, strides, offset}); });
    };
    EXPECT_THAT(refusal({4, 6}, {-6, 1}, 18), HasSubstr("nothing was thrown"));
    EXPECT_THAT(refusal({4, 6}, {-6, 1}, 17), HasSubstr("outside the 24 elements"));
    EXPECT_THAT(refusal({4, 6}, {6, 1}, 1), HasSubstr("outside"));
    EXPECT_THAT(refusal({1}, {1}, 24), HasSubstr("outside"));
    EXPECT_THAT(refusal({5}, {std::ptrdiff_t{1} << 62}, 0), HasSubstr("outside"));
    EXPECT_THAT(refusal({3}, {std::numeric_limits<std::ptrdiff_t>::min()}, 0),
                HasSubstr("outside"));
    EXPECT_THAT(refusal({4, 6}, {1}, 0), HasSubstr("needs 2 strides"));
}

TEST_P(FftStrided, MistakesAreNamedAndTheDataIsUntouched) {
    const auto values = random_values<Complex>(36, 1);
    const auto data = device.upload(std::span{values}, {6, 6});
    const auto other = device.allocate<Complex>({6, 6});
    const auto refusal = [&](const FftOptions& options, const StridedView<Complex>& out) {
        return error_from<ArgumentError>([&] { Fft<float>{device, options}.forward(data, out); });
    };
    const FftOptions columns{.shape = {6}, .axes = {0}};
    EXPECT_THAT(refusal({.shape = {6}, .axes = {2}}, data), HasSubstr("no axis 2"));
    EXPECT_THAT(refusal({.shape = {6, 6}, .axes = {1, -1}}, data), HasSubstr("twice"));
    EXPECT_THAT(refusal({.shape = {6, 6}, .axes = {0}}, data), HasSubstr("needs 2 axes"));
    EXPECT_THAT(refusal({.shape = {5}, .axes = {0}}, data), HasSubstr("5 points along axis 0"));
    EXPECT_THAT(refusal({.shape = {6}, .rows = 2, .axes = {0}}, data), HasSubstr("fixed to 2"));
    EXPECT_THAT(refusal(columns, other.rows(0, 5)), HasSubstr("[5 x 6]"));
    EXPECT_THAT(refusal(columns, {data, {6, 6}, {1, 6}}), HasSubstr("and the output overlap"));
    EXPECT_THAT(refusal(columns, {other, {6, 6}, {5, 1}}), HasSubstr("its axes overlap"));
    EXPECT_THAT(refusal(columns, {other, {6, 6}, {0, 1}}), HasSubstr("its axes overlap"));
    EXPECT_THAT(error_from<ArgumentError>([&] { RealFft<float>{device, columns}.inverse(data); }),
                HasSubstr("along the last axes"));
    Fft<float>{device, columns}.forward(StridedView<Complex>{data, {6, 0}, {6, 1}});
    EXPECT_TRUE(device.download(data) == values);
}

}  // namespace
}  // namespace twiddle::test::fft_strided_test
