//! Statistics for comparing methods. The Python tests check each against SciPy or scikit-learn.

mod association;
mod classifier;
mod clusters;
mod comparison;
mod sample;

pub use association::{Correlation, auc, mcnemar, ranks};
pub use classifier::{Curves, Metrics};
pub use clusters::{Clusters, Diversity};
pub use comparison::{Comparison, holm};
pub use sample::{Interval, bootstrap, deviation, five_numbers, mean, student};
