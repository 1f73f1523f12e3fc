// Special functions that the standard library lacks, in double precision and bounded time.
//
// At poles and outside their domains they give what PyTorch's do.
#pragma once

namespace litevm::special {

double erfcx(double x);  // exp(x^2) erfc(x)
double erfinv(double y);
double log_ndtr(double x);  // The logarithm of the normal distribution function.
double ndtri(double p);     // That function's inverse.

// std::lgamma writes a global, and operators run on several threads.
double log_gamma(double x);
double digamma(double x);
double polygamma(double order, double x);
double hurwitz_zeta(double x, double q);

// The regularised incomplete gamma functions, which add up to 1.
struct GammaTails {
  double lower;
  double upper;
};
GammaTails incomplete_gamma(double a, double x);

// The modified Bessel function of the first kind, of order 0 or 1, times exp(-|x|).
double scaled_bessel_i(int order, double x);
double bessel_i0(double x);

}  // namespace litevm::special
