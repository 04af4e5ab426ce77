"""Which features a case has."""

from regfuzz.allocator.ir.cfg import Dominance
from regfuzz.allocator.ir.types import F64, I32, V128
from regfuzz.allocator.machine.locations import INCOMING
from regfuzz.strategies.programs.case import Case
from regfuzz.strategies.programs.features import features_of_op

_TYPE_FEATURES = {I32: "i32", F64: "floats", V128: "vectors"}


def features_of(case: Case) -> set[str]:
    function = case.function
    types = {function.types[value] for block in function.blocks for value in block.parameters}
    features = {feature for type, feature in _TYPE_FEATURES.items() if type in types}
    features.update(*map(features_of_op, {instruction.op for instruction in function.instructions()}))
    if function.locals or function is not case.written:
        features.add("large-frames")
    successors = function.successors()
    if back := [(block, target) for block, targets in enumerate(successors) for target in targets if target <= block]:
        dominance = Dominance(successors)
        features.add("loops")
        if not all(dominance.dominates(target, block) for block, target in back):
            features.add("irreducible")
    calls = [each for each in function.instructions() if each.op.variadic and each.op.family != "return"]
    for values in function.parameters, *(call.operands[len(call.op.operands) :] for call in calls):
        if case.machine.convention.argument_locations([function.types[value] for value in values], INCOMING)[1]:
            features.add("stack-arguments")
    return features
