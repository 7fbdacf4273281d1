//! FMA. The decoder's names for it are regular, so its operation is read from them.

use super::operands::x86;
use crate::decode::builder::Builder;
use iced_x86::CpuidFeature::FMA;
use wrongpath_uop::vector::X86Op;

pub fn decode(b: &mut Builder) -> Option<()> {
    (b.instruction.cpuid_features() == [FMA]).then_some(())?;
    // Such as `Vfnmadd231ps`: the digits number the two factors and the addend.
    let name = format!("{:?}", b.instruction.mnemonic());
    let (operation, rest) = name.split_at(name.find(char::is_numeric)?);
    let negated = match operation {
        "Vfmadd" => 0x00,
        "Vfmsub" => 0x0f,
        "Vfnmadd" => 0xf0,
        "Vfnmsub" => 0xff,
        "Vfmaddsub" => 0x05,
        "Vfmsubadd" => 0x0a,
        _ => return None,
    };
    let order = rest.as_bytes().first_chunk::<3>()?.map(|digit| u32::from(digit - b'1'));
    let op = X86Op::Fused { rest: order.iter().position(|&operand| operand == 0)? as u8 };
    let sources = order.map(|operand| b.read_vector(operand));
    b.produce_vector(x86(op, b.float_lanes()?).of(sources).imm(negated))
}
