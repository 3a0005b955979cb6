//! All that breakpoints need to know of the processor: how calls look, and how to make one on a
//! thread's behalf.
//!
//! To step over a breakpoint it would have to be taken out for a moment, and other threads would
//! run past it. So the tracer does what the instruction does, and the breakpoint stays.

use iced_x86::{Code, Decoder, DecoderOptions, Mnemonic, OpKind, Register};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use steadfast_sys::trace::{Cpu, Tracee};

pub(super) const MACHINE: object::Architecture = object::Architecture::X86_64;

/// `int3`.
const TRAP: u8 = 0xcc;

/// The general registers, as DWARF numbers them.
const REGISTERS: [Register; 16] = {
    use Register::*;
    [RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15]
};
const FIRST_PARAMETER: usize = 5;
const SECOND_PARAMETER: usize = 4;
const STACK_POINTER: usize = 7;

/// An instruction that can take a breakpoint. Its addresses are those in the file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Instruction {
    pub address: u64,
    /// At least 2 for a call.
    length: u8,
    /// Its first two bytes.
    opening: [u8; 2],
    effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Effect {
    Call(u64),
    CallRegister(usize),
    /// Makes room on the stack, as a function does first.
    Reserve(u64),
}

/// What one function's code has.
#[derive(Default)]
pub(super) struct Body {
    pub entry: Option<Instruction>,
    /// Each with the function that it calls.
    pub calls: Vec<(Instruction, u64)>,
}

/// Where a function's address can be kept on its way to a call.
#[derive(PartialEq, Eq, Hash)]
enum Holder {
    Register(Register),
    Stack(u64),
}

/// Reads the function at `address`. `pointers` gives the entries of the global offset table.
///
/// Calls through that table, a register or a stack slot are followed by reading straight on, with no
/// regard to jumps. A mistake can misname a call, but the call is still made as the program would.
pub(super) fn read(code: &[u8], address: u64, pointers: &HashMap<u64, u64>) -> Body {
    let (mut body, mut held) = (Body::default(), HashMap::new());
    for it in Decoder::with_ip(64, code, address, DecoderOptions::NONE) {
        let holder = |operand| match it.op_kind(operand) {
            OpKind::Register => Some(Holder::Register(whole(it.op_register(operand)))),
            OpKind::Memory if it.memory_base() == Register::RSP => {
                Some(Holder::Stack(it.memory_displacement64()))
            }
            _ => None,
        };
        let in_image = || it.is_ip_rel_memory_operand().then(|| it.ip_rel_memory_address());
        let value = |operand| match holder(operand) {
            Some(holder) => held.get(&holder).copied(),
            None if it.op_kind(operand) == OpKind::Memory => pointers.get(&in_image()?).copied(),
            None => None,
        };
        let with = |effect| {
            let opening = *code[(it.ip() - address) as usize..].first_chunk()?;
            Some(Instruction { address: it.ip(), length: it.len() as u8, opening, effect })
        };
        if it.mnemonic() == Mnemonic::Call {
            let direct = (it.code() == Code::Call_rel32_64).then(|| it.near_branch_target());
            let callee = direct.or_else(|| value(0));
            let effect = match holder(0) {
                Some(Holder::Register(register)) => {
                    REGISTERS.iter().position(|it| *it == register).map(Effect::CallRegister)
                }
                Some(Holder::Stack(_)) => None,
                None => callee.map(Effect::Call),
            };
            body.calls.extend(effect.and_then(with).zip(callee));
            held.retain(|holder, _| survives_a_call(holder));
            continue;
        }
        let reserved = match (it.code(), it.op0_register()) {
            (Code::Sub_rm64_imm8 | Code::Sub_rm64_imm32, Register::RSP) => Some(it.immediate(1)),
            // The short way to make room for one word.
            (Code::Push_r64, Register::RAX) => Some(8),
            _ => None,
        };
        if body.entry.is_none() && body.calls.is_empty() {
            body.entry = reserved.map(Effect::Reserve).and_then(with);
        }
        let written = match it.code() {
            Code::Mov_r64_rm64 | Code::Mov_rm64_r64 => value(1),
            Code::Lea_r64_m => in_image(),
            _ => None,
        };
        let only_reads = matches!(it.mnemonic(), Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push);
        match (holder(0).filter(|_| it.op_count() > 0 && !only_reads), written) {
            (Some(holder), Some(value)) => _ = held.insert(holder, value),
            (Some(holder), None) if !held.is_empty() => _ = held.remove(&holder),
            _ => {}
        }
    }
    body
}

/// A write to `eax` replaces all of `rax`.
fn whole(register: Register) -> Register {
    match (Register::EAX..=Register::R15D).contains(&register) {
        true => Register::RAX + (register as u32 - Register::EAX as u32),
        false => register,
    }
}

fn survives_a_call(holder: &Holder) -> bool {
    use Register::*;
    matches!(holder, Holder::Stack(_) | Holder::Register(RBX | RBP | R12 | R13 | R14 | R15))
}

/// A thread that a breakpoint may have stopped, in a process whose addresses are `bias` above the
/// file's.
pub(crate) struct Trapped {
    tracee: Tracee,
    bias: u64,
    cpu: Cpu,
}

impl Trapped {
    pub(crate) fn of(tracee: Tracee, bias: u64) -> Option<Trapped> {
        Some(Trapped { tracee, bias, cpu: tracee.cpu()? })
    }

    /// The address of the instruction whose breakpoint that would be.
    pub(crate) fn address(&mut self) -> u64 {
        self.cpu.pc().wrapping_sub(self.bias + 1)
    }

    /// The first two parameters of the call.
    pub(crate) fn parameters(&mut self) -> [u64; 2] {
        [FIRST_PARAMETER, SECOND_PARAMETER].map(|number| *self.cpu.register(number))
    }

    /// Does what `instruction` does. With `traps_again`, a call returns to a breakpoint of its own.
    ///
    /// That one is the call's second byte. Unwinding takes a return address for part of the
    /// instruction before it, so panics and backtraces still find this call.
    pub(crate) fn execute(mut self, instruction: &Instruction, traps_again: bool) {
        let (start, sp) = (self.bias + instruction.address, *self.cpu.register(STACK_POINTER));
        let next = start + u64::from(instruction.length);
        let callee = match instruction.effect {
            Effect::Call(callee) => self.bias + callee,
            Effect::CallRegister(number) => *self.cpu.register(number),
            Effect::Reserve(bytes) => return self.go_to(next, sp - bytes),
        };
        if traps_again {
            patch(self.tracee, start + 1, TRAP);
        }
        self.tracee.poke(sp - 8, if traps_again { start + 1 } else { next });
        self.go_to(callee, sp - 8);
    }

    /// At the breakpoint that the call `instruction` has returned to: goes on behind the call.
    pub(crate) fn finish(mut self, instruction: &Instruction) {
        let sp = *self.cpu.register(STACK_POINTER);
        let next = self.bias + instruction.address + u64::from(instruction.length);
        self.go_to(next, sp);
    }

    fn go_to(mut self, pc: u64, sp: u64) {
        (*self.cpu.pc(), *self.cpu.register(STACK_POINTER)) = (pc, sp);
        self.tracee.set_cpu(self.cpu);
    }
}

impl Instruction {
    /// Whether it is a call, and so has a moment after it.
    pub(crate) fn returns(&self) -> bool {
        !matches!(self.effect, Effect::Reserve(_))
    }

    /// What [`Trapped::address`] gives after [`Trapped::execute`] with `traps_again`.
    pub(crate) fn return_trap(&self) -> u64 {
        self.address + 1
    }

    /// Puts a breakpoint on it. False if the process has some other instruction there.
    pub(crate) fn arm(&self, tracee: Tracee, bias: u64) -> bool {
        let word = tracee.peek(bias + self.address).map(u64::to_le_bytes);
        let Some(mut word) = word.filter(|word| word.starts_with(&self.opening)) else {
            return false;
        };
        word[0] = TRAP;
        tracee.poke(bias + self.address, u64::from_le_bytes(word))
    }

    /// Takes both of its breakpoints out. No call of it may be on its way to the second.
    pub(crate) fn disarm(&self, tracee: Tracee, bias: u64) {
        // In this order no running thread can meet half of the instruction.
        if self.returns() {
            patch(tracee, bias + self.address + 1, self.opening[1]);
        }
        patch(tracee, bias + self.address, self.opening[0]);
    }
}

fn patch(tracee: Tracee, address: u64, byte: u8) {
    if let Some(word) = tracee.peek(address).filter(|&word| word as u8 != byte) {
        tracee.poke(address, word & !0xff | u64::from(byte));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The callees of code at 0x1000, where the table's entry at 0x2000 holds 0x5000.
    fn callees(code: &[&[u8]]) -> Vec<u64> {
        let body = read(&code.concat(), 0x1000, &HashMap::from([(0x2000, 0x5000)]));
        body.calls.iter().map(|&(_, callee)| callee).collect()
    }

    const LOAD_RAX_FROM_TABLE: &[u8] = &[0x48, 0x8b, 0x05, 0xf9, 0x0f, 0, 0];
    const CALL_RAX: &[u8] = &[0xff, 0xd0];
    const CALL_NEXT: &[u8] = &[0xe8, 0, 0, 0, 0];

    #[test]
    fn calls_are_followed_through_the_table_registers_and_the_stack() {
        assert_eq!(callees(&[CALL_NEXT]), [0x1005]);
        assert_eq!(callees(&[&[0xff, 0x15, 0xfa, 0x0f, 0, 0]]), [0x5000]);
        assert_eq!(callees(&[LOAD_RAX_FROM_TABLE, CALL_RAX]), [0x5000]);
        let (spill, reload) = (&[0x48, 0x89, 0x44, 0x24, 8], &[0x48, 0x8b, 0x44, 0x24, 8]);
        let spilled = [LOAD_RAX_FROM_TABLE, spill, CALL_NEXT, reload, CALL_RAX];
        assert_eq!(callees(&spilled), [0x1011, 0x5000]);
    }

    #[test]
    fn a_register_that_has_changed_names_no_callee() {
        let clear_eax = &[0x31, 0xc0];
        assert_eq!(callees(&[LOAD_RAX_FROM_TABLE, clear_eax, CALL_RAX]), [0_u64; 0]);
        assert_eq!(callees(&[LOAD_RAX_FROM_TABLE, CALL_RAX, CALL_RAX]), [0x5000]);
    }
}
