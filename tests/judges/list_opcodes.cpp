// Lists LLVM's AMDGPU opcodes for llvm_opcodes.py, since no LLVM tool prints them. Each line is
//
//     name;is pseudo;number of results;a letter for each operand;implicit results;implicit operands
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/TargetRegistry.h"

#include <cstdio>

extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTargetMC();

static char operand_letter(const llvm::MCInstrDesc &opcode, unsigned index)
{
    if (opcode.getOperandConstraint(index, llvm::MCOI::EARLY_CLOBBER) >= 0)
        return 'e';
    if (opcode.getOperandConstraint(index, llvm::MCOI::TIED_TO) >= 0)
        return 't';
    return opcode.operands()[index].RegClass >= 0 ? 'r' : 'i';
}

int main()
{
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    std::string error;
    const llvm::Triple triple("amdgcn-amd-amdhsa");
    const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
    const llvm::MCInstrInfo *opcodes = target->createMCInstrInfo();
    const llvm::MCRegisterInfo *registers = target->createMCRegInfo(triple);

    for (unsigned number = 0; number < opcodes->getNumOpcodes(); number++) {
        const llvm::MCInstrDesc &opcode = opcodes->get(number);
        printf("%s;%d;%u;", opcodes->getName(number).str().c_str(), opcode.isPseudo(), opcode.getNumDefs());
        for (unsigned index = 0; index < opcode.getNumOperands(); index++)
            putchar(operand_letter(opcode, index));
        putchar(';');
        for (const auto reg : opcode.implicit_defs())
            printf("%s ", registers->getName(reg));
        putchar(';');
        for (const auto reg : opcode.implicit_uses())
            printf("%s ", registers->getName(reg));
        putchar('\n');
    }
}
