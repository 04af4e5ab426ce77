"""A small llc on llvmlite: python llvmlite_llc.py -O2 [LLVM options] INPUT -o OUTPUT

LLVM's own llc takes the same arguments. Options hold for the whole process, so it compiles one file.
"""

import sys
from pathlib import Path

import llvmlite.binding as llvm

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()


def main(arguments: list[str]) -> None:
    *options, source, _, output = arguments
    level, cpu, features, relocation = 2, "", "", "static"
    for option in options:
        name, _, value = option.partition("=")
        if name.startswith("-O"):
            level = int(name[2:])
        elif name == "-mcpu":
            cpu = value
        elif name == "-mattr":
            features = value
        elif name == "-relocation-model":
            relocation = value
        elif name != "-filetype":
            llvm.set_option("llc", option)
    module = llvm.parse_assembly(Path(source).read_text())
    module.verify()
    target = llvm.Target.from_triple(module.triple)
    machine = target.create_target_machine(cpu, features, opt=level, reloc=relocation, codemodel="small")
    module.data_layout = str(machine.target_data)
    Path(output).write_bytes(machine.emit_object(module))


if __name__ == "__main__":
    main(sys.argv[1:])
