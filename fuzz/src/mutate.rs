//! Mutations that keep a module's instructions whole, so that they get past the reader.

use spirv::Op;

const HEADER: usize = 5;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound.max(1)
    }
}

/// `None` if the words are not a sequence of instructions.
pub fn mutate(module: &[u32], seed: u32) -> Option<Vec<u32>> {
    let (header, mut rest) = module.split_first_chunk::<HEADER>()?;
    let (mut header, mut random, mut instructions) = (*header, Random(seed.into()), Vec::<Vec<u32>>::new());
    while let Some(&first) = rest.first() {
        instructions.push(rest.split_off(..(first as usize >> 16).max(1))?.to_vec());
    }
    let opcode = |inst: &[u32]| inst[0] & 0xffff;
    let at = random.below(instructions.len());
    let inst = instructions.get(at)?.clone();
    let operand = (1 + random.below(inst.len() - 1)).min(inst.len() - 1);
    let alike: Vec<usize> =
        (0..instructions.len()).filter(|&other| opcode(&instructions[other]) == opcode(&inst)).collect();
    let (twin, other) = (instructions[alike[random.below(alike.len())]].clone(), random.below(instructions.len()));
    match random.below(12) {
        // The generator word picks the passes.
        0 => header[2] = random.below(1 << 16) as u32,
        1 => header[1] = 0x0001_0000 | (random.below(7) as u32) << 8,
        2 => drop(instructions.remove(at)),
        3 => instructions.swap(at, if random.below(2) == 0 { other } else { at.saturating_sub(1) }),
        4 => {
            // A copy, with a fresh id wherever its result is likely to be.
            let mut copy = inst;
            let is_type = Op::from_u32(opcode(&copy)).is_some_and(Op::is_type);
            if let Some(result) = copy.get_mut(if is_type { 1 } else { 2 }).filter(|_| random.below(4) > 0) {
                *result = header[3];
                header[3] = header[3].wrapping_add(1);
            }
            instructions.insert(at + 1, copy);
        }
        5 => instructions[at][0] = opcode(&instructions[other]),
        6 => drop(instructions[at].pop_if(|_| inst.len() > 1)),
        7 => instructions[at].push(random.below(header[3] as usize) as u32),
        8 => instructions[at][operand] = random.below(14) as u32,
        9 => instructions[at][operand] = random.below(header[3] as usize) as u32,
        _ => instructions[at][operand] = *twin.get(operand)?,
    }
    instructions.iter_mut().for_each(|inst| inst[0] = (inst.len() as u32) << 16 | inst[0] & 0xffff);
    Some(header.into_iter().chain(instructions.into_iter().flatten()).collect())
}
