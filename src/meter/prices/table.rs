//! The bundled tables, which `refresh.py` writes. They are searched where they lie, so a command
//! pays only for the models that it meets.

use jiff::{civil::Date, tz::TimeZone};
use memchr::{memchr, memrchr};

use super::rates::Tariff;
use crate::settings::Price;
use crate::units::Time;

/// Lines of CSV, sorted by their first cell, after two lines of heading.
pub struct PriceTable(&'static str);

/// What each model's maker charges, in dollars per million tokens.
pub const MAKERS: PriceTable = PriceTable(include_str!("makers.csv"));
/// The same for models that only resellers list.
pub const RESELLERS: PriceTable = PriceTable(include_str!("resellers.csv"));
/// What a model's price is multiplied by under a condition, such as a service tier.
pub const FACTORS: PriceTable = PriceTable(include_str!("factors.csv"));

impl PriceTable {
    pub fn tariffs(&self, model: &str) -> Vec<Tariff> {
        self.rows(model).filter_map(parse_tariff).collect()
    }

    pub fn factor(&self, model: &str, condition: &str) -> Option<f64> {
        self.rows(model)
            .find_map(|row| row.strip_prefix(condition)?.strip_prefix(',')?.parse().ok())
    }

    /// The other cells of each line whose first is `model`.
    fn rows(&self, model: &str) -> impl Iterator<Item = &'static str> {
        let body = self.body();
        let mut candidates = 0..body.len();
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            let start = memrchr(b'\n', &body.as_bytes()[..middle]).map_or(0, |newline| newline + 1);
            let end = memchr(b'\n', &body.as_bytes()[middle..])
                .map_or(body.len(), |newline| middle + newline + 1);
            if body[start..end].split(',').next() < Some(model) {
                candidates.start = end;
            } else {
                candidates.end = start;
            }
        }
        body[candidates.start..]
            .lines()
            .map_while(move |line| line.strip_prefix(model)?.strip_prefix(','))
    }

    fn body(&self) -> &'static str {
        self.0.splitn(3, '\n').last().unwrap_or_default()
    }
}

fn parse_tariff(row: &str) -> Option<Tariff> {
    let mut cells = row.split(',');
    let since = cells
        .next()?
        .parse::<Date>()
        .and_then(|date| date.to_zoned_datetime(TimeZone::UTC));
    let context_above = cells.next()?.parse().ok()?;
    let mut rate = || cells.next()?.parse().ok();
    let price = Price {
        input: rate()?,
        output: rate()?,
        cache_read: rate(),
        cache_write: rate(),
        cache_write_1h: rate(),
    };
    Some(Tariff {
        since: since.map_or(Time::MIN, |day| day.timestamp().into()),
        context_above,
        rates: price.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meter::prices::TIERS;

    fn lines(table: &PriceTable) -> impl Iterator<Item = (&'static str, &'static str)> {
        table
            .body()
            .lines()
            .map(|line| line.split_once(',').unwrap())
    }

    #[test]
    fn every_row_is_found_by_its_name() {
        for table in [MAKERS, RESELLERS, FACTORS] {
            for (model, row) in lines(&table) {
                assert!(table.rows(model).any(|found| found == row), "{model},{row}");
            }
        }
    }

    #[test]
    fn every_price_parses_and_has_a_known_tier() {
        for (model, row) in lines(&MAKERS).chain(lines(&RESELLERS)) {
            assert!(
                TIERS.contains(&parse_tariff(row).expect(model).context_above),
                "{model},{row}"
            );
        }
    }
}
