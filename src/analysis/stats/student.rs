//! Quantiles of Student's t.

use distrs::{Normal, StudentsT};

/// Beyond this many degrees of freedom the distribution barely changes.
const MOST_FREEDOM: f64 = 1000.0;

/// The multiple of a standard error that is exceeded, either way, with this `chance`.
///
/// The library's formulas are for whole degrees of freedom, and are far out between 1 and 2. There, as
/// everywhere, the logarithm of a quantile is close to a straight line in 1 / `freedom`.
pub fn quantile(chance: f64, freedom: f64) -> f64 {
    let below = 1.0 - chance / 2.0;
    if freedom == f64::INFINITY {
        return Normal::ppf(below, 0.0, 1.0);
    }
    let freedom = if freedom >= 1.0 { freedom.min(MOST_FREEDOM) } else { 1.0 };
    let (fewer, more) = (freedom.floor(), freedom.floor() + 1.0);
    let of_fewer = StudentsT::ppf(below, fewer);
    if freedom == fewer {
        return of_fewer;
    }
    let along = (1.0 / fewer - 1.0 / freedom) / (1.0 / fewer - 1.0 / more);
    of_fewer * (StudentsT::ppf(below, more) / of_fewer).powf(along)
}
