// Small DFTs in registers: the one source of butterflies, for a GPU thread and for CPU vectors.
//
// Vector code must be compiled once for each instruction set, so this file has no include guard
// and opens no namespace. Its includer does, and there provides, for its number type T:
//     Complex, root_re, root_im, TWIDDLE_INLINE, TWIDDLE_UNROLL, from complex.hpp
//     Number, a concept that only such types meet, so that one file may have both sets
//     constant<T>(double), negate(a), mul_add(a, b, c) = ab + c, neg_mul_add = c - ab,
//     mul_sub = ab - c
// All transforms are forward ones, in place and in natural order.

template <Number T>
TWIDDLE_INLINE Complex<T> operator+(const Complex<T>& a, const Complex<T>& b) {
    return {a.re + b.re, a.im + b.im};
}

template <Number T>
TWIDDLE_INLINE Complex<T> operator-(const Complex<T>& a, const Complex<T>& b) {
    return {a.re - b.re, a.im - b.im};
}

template <Number T>
TWIDDLE_INLINE Complex<T> operator*(const Complex<T>& a, const Complex<T>& b) {
    return {neg_mul_add(a.im, b.im, a.re * b.re), mul_add(a.im, b.re, a.re * b.im)};
}

template <Number T>
TWIDDLE_INLINE Complex<T> operator*(const Complex<T>& a, T b) {
    return {a.re * b, a.im * b};
}

template <Number T>
TWIDDLE_INLINE T squared_magnitude(const Complex<T>& a) {
    return mul_add(a.im, a.im, a.re * a.re);
}

/// a exp(-2 pi i K / N), with no multiplication for a whole quarter turn.
template <int K, int N, Number T>
TWIDDLE_INLINE Complex<T> rotate(const Complex<T>& a) {
    if constexpr (K == 0) {
        return a;
    } else if constexpr (4 * K >= N) {
        const Complex<T> part = rotate<4 * K - N, 4 * N>(a);
        return {part.im, negate(part.re)};
    } else {
        return a * Complex<T>{constant<T>(root_re<K, N>), constant<T>(root_im<K, N>)};
    }
}

/// The twiddles of a plain DFT, all constants.
struct PlainRoots {
    /// (a, b) becomes (a + w b, a - w b) for w = exp(-2 pi i K / Span), in 4 or 6 operations.
    template <int K, int Span, Number T>
    TWIDDLE_INLINE void butterfly(Complex<T>& a, Complex<T>& b) const {
        const Complex<T> first = a;
        if constexpr (K == 0) {
            a = first + b;
            b = first - b;
        } else if constexpr (4 * K == Span) {
            a = {first.re + b.im, first.im - b.re};
            b = {first.re - b.im, first.im + b.re};
        } else {
            // w = cosine (1 + i tangent), so the cosine joins the final additions.
            const T cosine = constant<T>(root_re<K, Span>);
            Complex<T> turned = b;
            if constexpr (8 * K == Span) {
                turned = {b.re + b.im, b.im - b.re};
            } else if constexpr (8 * K == 3 * Span) {
                turned = {b.re - b.im, b.im + b.re};
            } else {
                const T tangent = constant<T>(root_im<K, Span> / root_re<K, Span>);
                turned = {neg_mul_add(tangent, b.im, b.re), mul_add(tangent, b.re, b.im)};
            }
            a = {mul_add(cosine, turned.re, first.re), mul_add(cosine, turned.im, first.im)};
            b = {neg_mul_add(cosine, turned.re, first.re),
                 neg_mul_add(cosine, turned.im, first.im)};
        }
    }
};

/// The twiddles of a DFT whose frequencies are all raised by a fraction of a bin, f + Step / Steps.
/// That is what a later pass of a longer FFT needs, and it spares the separate multiplication.
/// `bases[s]` is exp(-2 pi i f / 2^(s + 1)).
template <Number T, int Step, int Steps>
struct ShiftedRoots {
    const Complex<T>* bases;

    template <int Span>
    [[nodiscard]] TWIDDLE_INLINE const Complex<T>& base(int level = 0) const {
        if constexpr (Span == 2) {
            return bases[level];
        } else {
            return base<Span / 2>(level + 1);
        }
    }

    template <int K, int Span>
    TWIDDLE_INLINE void butterfly(Complex<T>& a, Complex<T>& b) const {
        const Complex<T> w = rotate<K * Steps + Step, Span * Steps>(base<Span>());
        const Complex<T> sum{mul_add(w.re, b.re, neg_mul_add(w.im, b.im, a.re)),
                             mul_add(w.re, b.im, mul_add(w.im, b.re, a.im))};
        const T two = constant<T>(2);
        b = {mul_sub(two, a.re, sum.re), mul_sub(two, a.im, sum.im)};
        a = sum;
    }
};

template <int Span, int K = 0, Number T, class Roots>
TWIDDLE_INLINE void join_halves(Complex<T>* x, const Roots& roots) {
    if constexpr (2 * K < Span) {
        roots.template butterfly<K, Span>(x[K], x[K + Span / 2]);
        join_halves<Span, K + 1>(x, roots);
    }
}

template <int Span, int Stride, Number T, class Roots>
TWIDDLE_INLINE void decimate_in_time(const Complex<T>* in, Complex<T>* out, const Roots& roots) {
    if constexpr (Span == 1) {
        out[0] = in[0];
    } else {
        decimate_in_time<Span / 2, 2 * Stride>(in, out, roots);
        decimate_in_time<Span / 2, 2 * Stride>(in + Stride, out + Span / 2, roots);
        join_halves<Span>(out, roots);
    }
}

/// The DFT of x[0], x[Stride], ..., where Radix is a power of two.
template <int Radix, int Stride = 1, Number T, class Roots>
TWIDDLE_INLINE void power_of_two_dft(Complex<T>* x, const Roots& roots) {
    Complex<T> result[Radix];
    decimate_in_time<Radix, Stride>(x, result, roots);
    TWIDDLE_UNROLL
    for (int k = 0; k < Radix; ++k) {
        x[k * Stride] = result[k];
    }
}

/// Adds terms N and up of bin K's cosine sum to `even`, and of its sine sum to `odd`.
template <int Radix, int K, int N, Number T>
TWIDDLE_INLINE void add_odd_dft_terms(const Complex<T>* folded, Complex<T>& even, Complex<T>& odd) {
    if constexpr (2 * N < Radix) {
        const T cosine = constant<T>(root_re<K * N, Radix>);
        const T sine = constant<T>(root_im<K * N, Radix>);
        const Complex<T>& sum = folded[N];
        const Complex<T>& difference = folded[Radix - N];
        even = {mul_add(cosine, sum.re, even.re), mul_add(cosine, sum.im, even.im)};
        if constexpr (N == 1) {
            odd = {sine * difference.re, sine * difference.im};
        } else {
            odd = {mul_add(sine, difference.re, odd.re), mul_add(sine, difference.im, odd.im)};
        }
        add_odd_dft_terms<Radix, K, N + 1>(folded, even, odd);
    }
}

template <int Radix, int K, Number T>
TWIDDLE_INLINE void odd_dft_bins(const Complex<T>* folded, Complex<T>* x) {
    if constexpr (2 * K < Radix) {
        Complex<T> even = folded[0];
        Complex<T> odd = even;
        add_odd_dft_terms<Radix, K, 1>(folded, even, odd);
        x[K] = {even.re - odd.im, even.im + odd.re};
        x[Radix - K] = {even.re + odd.im, even.im - odd.re};
        odd_dft_bins<Radix, K + 1>(folded, x);
    }
}

template <int Radix, Number T>
TWIDDLE_INLINE void dft(Complex<T>* x);

template <int A, int B, int Place = 0, Number T>
TWIDDLE_INLINE void rotate_rows(Complex<T> (&rows)[B][A]) {
    if constexpr (Place < A * B) {
        Complex<T>& value = rows[Place / A][Place % A];
        value = rotate<Place / A*(Place % A), A * B>(value);
        rotate_rows<A, B, Place + 1>(rows);
    }
}

/// B DFTs of A points, and then A of B points. If A and B have no common factor, the prime-factor
/// order of the inputs and the outputs leaves no twiddles between the two.
template <int A, int B, Number T>
TWIDDLE_INLINE void composite_dft(Complex<T>* x) {
    constexpr bool are_coprime = B % detail::smallest_prime_of(A) != 0;
    Complex<T> rows[B][A];
    TWIDDLE_UNROLL
    for (int b = 0; b < B; ++b) {
        TWIDDLE_UNROLL
        for (int a = 0; a < A; ++a) {
            rows[b][a] = x[are_coprime ? (a * B + b * A) % (A * B) : a * B + b];
        }
        dft<A>(rows[b]);
    }
    if constexpr (!are_coprime) {
        rotate_rows<A, B>(rows);
    }
    Complex<T> columns[A][B];
    TWIDDLE_UNROLL
    for (int a = 0; a < A; ++a) {
        TWIDDLE_UNROLL
        for (int b = 0; b < B; ++b) {
            columns[a][b] = rows[b][a];
        }
        dft<B>(columns[a]);
    }
    TWIDDLE_UNROLL
    for (int k = 0; k < A * B; ++k) {
        x[k] = columns[k % A][are_coprime ? k % B : k / A];
    }
}

/// The DFT of x[0], ..., x[Radix - 1].
template <int Radix, Number T>
TWIDDLE_INLINE void dft(Complex<T>* x) {
    constexpr int prime = detail::smallest_prime_of(Radix);
    constexpr int power = detail::first_prime_power_of(Radix);
    if constexpr (power != Radix) {
        composite_dft<power, Radix / power>(x);
    } else if constexpr (prime == 2) {
        power_of_two_dft<Radix>(x, PlainRoots{});
    } else if constexpr (prime != Radix) {
        composite_dft<prime, Radix / prime>(x);
    } else {
        // Inputs n and Radix - n meet conjugate roots, so only their sum and difference matter.
        Complex<T> folded[Radix];
        folded[0] = x[0];
        TWIDDLE_UNROLL
        for (int n = 1; n <= Radix / 2; ++n) {
            folded[n] = x[n] + x[Radix - n];
            folded[Radix - n] = x[n] - x[Radix - n];
            x[0] = x[0] + folded[n];
        }
        odd_dft_bins<Radix, 1>(folded, x);
    }
}

/// A real signal of length 2M is transformed as M complex pairs, giving Z. This turns `low` = Z[k]
/// and `high` = Z[M - k] into twice its bins k and M - k, given w = exp(-2 pi i k / 2M).
///
/// It is its own inverse: from the conjugates of the bins it gives twice the conjugates of Z.
template <Number T>
TWIDDLE_INLINE void untangle(Complex<T>& low, Complex<T>& high, const Complex<T>& w) {
    const Complex<T> even{low.re + high.re, low.im - high.im};
    const Complex<T> odd = w * Complex<T>{low.im + high.im, high.re - low.re};
    low = even + odd;
    high = {even.re - odd.re, odd.im - even.im};
}
