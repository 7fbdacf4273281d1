//! The system operations, and how one travels in a micro-op's immediate.

use wrongpath_uop::{Op, Ordering, Uop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    ReadRegister,
    WriteRegister,
    /// MSR with an immediate.
    WriteField,
    InvalidateTlb,
    EmptyInstructionCache,
    TranslateAddress,
    /// CFP, DVP and CPP.
    RestrictPrediction,
    SupervisorCall,
    Breakpoint,
    ExceptionReturn,
    /// ERETAA and ERETAB, whose operand is the modifier.
    AuthenticatedReturn,
    WaitForInterrupt,
    HostCall,
    /// Undefined by the architecture, on this machine and in this mode.
    Undefined,
    /// Not decoded: either unallocated, or something that the engine lacks.
    Unknown,
    /// A system instruction that EL1 has not allowed at EL0.
    SystemTrap,
    FloatTrap,
    /// An indirect branch may not land here.
    BadBranchTarget,
    /// A branch has left a tag in the program counter.
    TaggedPc,
    MisalignedPc,
}

impl Operation {
    const ALL: [Operation; Operation::MisalignedPc as usize + 1] = {
        use Operation::*;
        [
            ReadRegister,
            WriteRegister,
            WriteField,
            InvalidateTlb,
            EmptyInstructionCache,
            TranslateAddress,
            RestrictPrediction,
            SupervisorCall,
            Breakpoint,
            ExceptionReturn,
            AuthenticatedReturn,
            WaitForInterrupt,
            HostCall,
            Undefined,
            Unknown,
            SystemTrap,
            FloatTrap,
            BadBranchTarget,
            TaggedPc,
            MisalignedPc,
        ]
    };

    pub fn uop(self, word: u32, ordering: Ordering) -> Uop {
        Uop::new(Op::System(ordering)).imm(((self as u64) << 32) | u64::from(word))
    }

    pub fn serial(self, word: u32) -> Uop {
        self.uop(word, Ordering::Serial)
    }

    pub fn flushing(self, word: u32) -> Uop {
        self.uop(word, Ordering::Flush)
    }

    /// The operation and its instruction word.
    pub fn unpack(imm: u64) -> (Operation, u32) {
        (Operation::ALL[(imm >> 32) as usize], imm as u32)
    }
}
