//! Which ports each class of micro-op can use.

use super::Units;
use serde::Deserialize;
use wrongpath_uop::Unit;

/// A bit for each port.
pub type PortSet = u128;
/// Those that a machine file can name: by a digit or a letter.
const NAMED: u32 = 36;

/// Each is written as `p0156`, or is empty.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ports {
    alu: String,
    shift: String,
    branch: String,
    multiply: String,
    count: String,
    divide: String,
    vector: String,
    vector_add: String,
    vector_shuffle: String,
    vector_multiply: String,
    vector_divide: String,
    transfer: String,
    load: String,
    store: String,
}

fn parse(key: &str, text: &str) -> Result<Option<PortSet>, String> {
    let ports = text.strip_prefix('p').filter(|names| !names.is_empty()).and_then(|names| {
        names.chars().try_fold(0, |set: PortSet, name| Some(set | (1 << name.to_digit(NAMED)?)))
    });
    match ports {
        None if !text.is_empty() => Err(format!("ports.{key} is {text:?}, and must be written as p0156")),
        _ => Ok(ports),
    }
}

impl Ports {
    /// A main class that names no ports has as many of its own as `units` says. Any other has its main class's.
    pub fn by_unit(&self, units: &Units) -> Result<[PortSet; Unit::COUNT], String> {
        let mut next = NAMED;
        let mut main = |key: &str, text: &str, count: u32| match parse(key, text)? {
            Some(set) if set.count_ones() == count => Ok(set),
            Some(_) => Err(format!("ports.{key} does not have the {count} ports of units.{key}_count")),
            None if next + count > PortSet::BITS => Err(format!("units.{key}_count makes too many ports")),
            None => {
                next += count;
                Ok(((1 << count) - 1) << (next - count))
            }
        };
        let alu = main("alu", &self.alu, units.alu_count)?;
        let multiply = main("multiply", &self.multiply, units.multiply_count)?;
        let vector = main("vector", &self.vector, units.vector_count)?;
        let mut sets = [0; Unit::COUNT];
        sets[Unit::Load as usize] = main("load", &self.load, units.load_count)?;
        sets[Unit::Store as usize] = main("store", &self.store, units.store_count)?;
        for (key, text, general, classes) in [
            ("", "", alu, &[Unit::Alu, Unit::Compound][..]),
            ("shift", &self.shift, alu, &[Unit::Shift]),
            ("branch", &self.branch, alu, &[Unit::Branch]),
            ("", "", multiply, &[Unit::Multiply, Unit::RandomTag, Unit::PointerCode]),
            ("count", &self.count, multiply, &[Unit::Count]),
            ("divide", &self.divide, multiply, &[Unit::Divide]),
            ("", "", vector, &[Unit::VectorInteger]),
            ("vector_add", &self.vector_add, vector, &[Unit::Vector, Unit::VectorConvert]),
            ("vector_shuffle", &self.vector_shuffle, vector, &[Unit::VectorShuffle]),
            ("vector_multiply", &self.vector_multiply, vector, &[Unit::VectorMultiply, Unit::VectorFused]),
            ("vector_divide", &self.vector_divide, vector, &[Unit::VectorDivide]),
            ("transfer", &self.transfer, vector, &[Unit::FromVector, Unit::ToVector]),
        ] {
            let set = parse(key, text)?.unwrap_or(general);
            classes.iter().for_each(|&unit| sets[unit as usize] = set);
        }
        Ok(sets)
    }
}
