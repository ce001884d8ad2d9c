//! What commands find, as data. The terminal, `--json` and the report only show it.

mod answer;
mod causes;
mod gate;
mod risk;
mod risk_by_cause;
mod summary;

pub use answer::{Answer, quoted};
pub use causes::Causes;
pub use gate::{Evidence, Gate, NO_RULE};
pub use risk::Risk;
pub use risk_by_cause::{PlainDraws, RiskByCause};
pub use summary::{Count, Plain, RunFindings, RunSummary, Totals};
