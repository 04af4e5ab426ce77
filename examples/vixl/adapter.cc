// Builds call trees with Arm's VIXL, for --emitter-command. docs/tutorials/emitter-command.md builds and runs it.
// With --keep-value-in-x16, `storei` has the classic bug of code that uses a macro assembler.

#include <cjson/cJSON.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "aarch64/macro-assembler-aarch64.h"

using namespace vixl::aarch64;
using std::string;

#define GET cJSON_GetObjectItemCaseSensitive
#define EACH(item, list) for (const cJSON* item = (list)->child; item; item = item->next)
#define __ masm_.

namespace {

// The most that each macro borrows, counting what VIXL takes for an immediate or an offset that does not fit.
const char* const kGreeting = R"({
  "version": 1,
  "controls": ["borrow", "claim", "release", "lend", "save", "forbid", "if", "loop", "block", "leave"],
  "macros": {
    "mov": {}, "set": {}, "add": {}, "addi": {"int": 1}, "xori": {"int": 1}, "rem": {"int": 1}, "muladd": {},
    "swap": {"int": 1}, "difference": {"int": 1}, "saturate": {"int": 2}, "popcount": {"vector": 1},
    "checksum": {"int": 1, "vector": 1}, "load": {"int": 1}, "store": {"int": 1}, "storei": {"int": 2},
    "copy": {"int": 2}, "descriptor": {"int": 2}, "get": {}, "put": {}, "vset": {"int": 1}, "vadd": {},
    "vshift": {"int": 1, "vector": 1}, "vsum": {"vector": 1}, "vload": {"int": 1}, "vstore": {"int": 1},
    "abs": {"int": 1, "vector": 1}, "absrows": {"int": 1, "vector": 2}
  }
})";
cJSON* const greeting = cJSON_Parse(kGreeting);
bool keep_value_in_x16 = false;

struct Refusal {
  const char* reason;
  int step;
};

CPURegister RegisterNamed(const string& name) {
  int code = std::stoi(name.substr(1));
  return name[0] == 'q' ? CPURegister(QRegister(code)) : CPURegister(XRegister(code));
}

string NameOf(const CPURegister& reg) { return (reg.IsVRegister() ? "q" : "x") + std::to_string(reg.GetCode()); }

struct Step {
  explicit Step(const cJSON* step)
      : number(GET(step, "number")->valueint),
        op(GET(step, "op")->valuestring),
        body(GET(step, "body")),
        otherwise(GET(step, "otherwise")) {
    EACH(operand, GET(step, "operands")) operands.push_back(operand->valuestring);
  }
  uint64_t Number(int n) const { return std::stoull(operands[n], nullptr, 16); }

  int number;
  string op;
  std::vector<string> operands;
  const cJSON *body, *otherwise;
};

struct Hold {
  CPURegister reg;
  int number;
  string name;
};

class Builder {
 public:
  Builder(const cJSON* tree, cJSON* events) : distance_(GET(tree, "distance")->valuedouble), events_(events) {
    masm_.SetCPUFeatures(vixl::CPUFeatures::AArch64LegacyBaseline());
    UseScratchRegisterScope pool(&masm_);
    pool.ExcludeAll();
    EACH(name, GET(tree, "scratch")) pool.Include(RegisterNamed(name->valuestring));
    Block(GET(tree, "steps"), 0);
    __ Ret();
    __ FinalizeCode();
  }

  string Hexadecimal() {
    string digits;
    const uint8_t* code = masm_.GetBuffer()->GetStartAddress<const uint8_t*>();
    for (size_t n = 0; n < masm_.GetSizeOfCodeGenerated(); n++)
      for (int nibble : {code[n] >> 4, code[n] & 15}) digits += "0123456789abcdef"[nibble];
    return digits;
  }

 private:
  struct Exit {
    Label* label;
    size_t saves;
  };

  // Events

  cJSON* Event(const char* action, int hold) {
    cJSON* event = cJSON_CreateObject();
    cJSON_AddNumberToObject(event, "offset", masm_.GetCursorOffset());
    cJSON_AddStringToObject(event, "action", action);
    cJSON_AddNumberToObject(event, "hold", hold);
    cJSON_AddItemToArray(events_, event);
    return event;
  }

  void Event(const char* action, const Hold& hold) {
    cJSON* event = Event(action, hold.number);
    cJSON_AddStringToObject(event, "register", NameOf(hold.reg).c_str());
    cJSON_AddStringToObject(event, "name", hold.name.c_str());
  }

  Hold Borrowed(const CPURegister& reg, const string& name) {
    Hold hold{reg, ++holds_, name};
    Event("borrow", hold);
    return hold;
  }

  // Operands

  CPURegister Any(const string& name) {
    return name[0] == 't' || name[0] == 'u' ? temporaries_.at(name).reg : RegisterNamed(name);
  }
  MemOperand Buffer(uint64_t offset) { return MemOperand(x28, distance_ + static_cast<int64_t>(offset)); }
  MemOperand StackArgument(const string& name) { return MemOperand(sp, 8 * (name[2] - '0') + 16 * saves_.size()); }
  CPURegList Free(bool vector) { return *(vector ? masm_.GetScratchVRegisterList() : masm_.GetScratchRegisterList()); }

  // Controls

  void Block(const cJSON* steps, int parent) {
    Label end;
    Exit outer = exit_;
    exit_ = {&end, saves_.size()};
    Steps(steps, parent);
    exit_ = outer;
    __ Bind(&end);
  }

  void Steps(const cJSON* steps, int parent) {
    EACH(each, steps) {
      Step step(each);
      Event("step", step.number);
      if (step.op == "borrow" || step.op == "claim" || step.op == "loop") Scope(step);
      else if (step.op == "release") Release(step);
      else if (step.op == "lend") Lend(step);
      else if (step.op == "save") Save(step);
      else if (step.op == "forbid") Forbid(step);
      else if (step.op == "if") If(step);
      else if (step.op == "block") Block(step.body, step.number);
      else if (step.op == "leave") Leave(step);
      else WithNeeds(step);
    }
    Event("step", parent);
  }

  void Scope(const Step& step) {
    const string& name = step.operands[0];
    bool vector = name[0] == 'u';
    size_t released_before = released_.size();
    UseScratchRegisterScope temps(&masm_);
    CPURegister reg;
    if (step.op == "claim") {
      reg = RegisterNamed(step.operands[1]);
      if (!temps.IsAvailable(reg)) throw Refusal{"the register is not available", step.number};
      temps.Exclude(reg);
    } else {
      if (Free(vector).IsEmpty()) throw Refusal{"no scratch register is available", step.number};
      reg = vector ? CPURegister(temps.AcquireVRegisterOfSize(kQRegSize)) : CPURegister(temps.AcquireX());
    }
    temporaries_[name] = Borrowed(reg, name);
    if (step.op == "loop") Loop(step, reg.X());
    else Steps(step.body, step.number);
    if (temporaries_.count(name)) Event("return", temporaries_[name]);
    temporaries_.erase(name);
    temps.Close();
    // Closing a scope puts the lists back as they were, which undoes the releases in it.
    for (size_t n = released_before; n < released_.size(); n++)
      masm_.GetCurrentScratchRegisterScope()->Include(released_[n]);
  }

  void Release(const Step& step) {
    Hold hold = temporaries_.at(step.operands[0]);
    temporaries_.erase(hold.name);
    masm_.GetCurrentScratchRegisterScope()->Release(hold.reg);
    released_.push_back(hold.reg);
    Event("return", hold);
  }

  // The body may use the registers of `holds`.
  void Without(const std::vector<Hold>& holds, const Step& step) {
    size_t released_before = released_.size();
    UseScratchRegisterScope temps(&masm_);
    for (const Hold& hold : holds) {
      temps.Include(hold.reg);
      if (temporaries_.erase(hold.name)) Event("suspend", hold);
    }
    Steps(step.body, step.number);
    released_.resize(released_before);
    for (const Hold& hold : holds) {
      if (!hold.number) continue;
      temporaries_[hold.name] = hold;
      Event("resume", hold);
    }
  }

  void Lend(const Step& step) {
    auto others = temporaries_;
    for (const string& kept : step.operands) others.erase(kept);
    std::vector<Hold> lent;
    for (const auto& [name, hold] : others) lent.push_back(hold);
    Without(lent, step);
  }

  void Save(const Step& step) {
    const string& name = step.operands[0];
    Hold hold = temporaries_.count(name) ? temporaries_[name] : Hold{Any(name), 0, name};
    Event("save", hold);
    __ Str(hold.reg, MemOperand(sp, -16, PreIndex));
    saves_.push_back(hold);
    Without({hold}, step);
    saves_.pop_back();
    Restore(hold);
  }

  void Restore(const Hold& hold) {
    Event("restore", hold);
    __ Ldr(hold.reg, MemOperand(sp, 16, PostIndex));
  }

  void Forbid(const Step& step) {
    UseScratchRegisterScope temps(&masm_);
    temps.ExcludeAll();
    Without({}, step);
  }

  void If(const Step& step) {
    Label otherwise, merge;
    __ Tbz(Any(step.operands[0]).X(), step.Number(1), &otherwise);
    Steps(step.body, step.number);
    __ B(&merge);
    __ Bind(&otherwise);
    Steps(step.otherwise, step.number);
    __ Bind(&merge);
  }

  void Loop(const Step& step, const Register& counter) {
    Label again;
    __ Mov(counter, step.Number(1));
    __ Bind(&again);
    Steps(step.body, step.number);
    __ Sub(counter, counter, 1);
    __ Cbnz(counter, &again);
  }

  void Leave(const Step& step) {
    Label stay;
    __ Tbz(Any(step.operands[0]).X(), step.Number(1), &stay);
    for (size_t n = saves_.size(); n > exit_.saves; n--) Restore(saves_[n - 1]);
    __ B(exit_.label);
    __ Bind(&stay);
  }

  // Macros

  // VIXL tells nobody of a borrow, and aborts if it has no register. But it always takes the lowest that is free,
  // so the macro is said to hold as many of those as it declares. If it touches another, that is a finding.
  void WithNeeds(const Step& step) {
    std::vector<Hold> holds;
    for (bool vector : {false, true}) {
      const cJSON* needs = GET(GET(GET(greeting, "macros"), step.op.c_str()), vector ? "vector" : "int");
      CPURegList free = Free(vector);
      for (int n = 0; needs && n < needs->valueint; n++) {
        if (free.IsEmpty()) throw Refusal{"too few scratch registers are available", step.number};
        holds.push_back(Borrowed(free.PopLowestIndex(), step.op));
      }
    }
    Macro(step);
    for (const Hold& hold : holds) Event("return", hold);
  }

  void Macro(const Step& step) {
    const string& op = step.op;
    auto x = [&](int n) { return Any(step.operands[n]).X(); };
    auto v = [&](int n) { return Any(step.operands[n]).Q(); };
    auto number = [&](int n) { return step.Number(n); };
    UseScratchRegisterScope temps(&masm_);
    auto vector = [&] { return temps.AcquireVRegisterOfSize(kQRegSize); };

    if (op == "mov") __ Mov(x(0), x(1));
    else if (op == "set") __ Mov(x(0), number(1));
    else if (op == "add") __ Add(x(0), x(1), x(2));
    else if (op == "addi") __ Add(x(0), x(1), number(2));
    else if (op == "xori") __ Eor(x(0), x(1), number(2));
    else if (op == "muladd") __ Madd(x(0), x(1), x(2), x(3));
    else if (op == "popcount") Popcount(x(0), x(1));
    else if (op == "load") __ Ldr(x(0), Buffer(number(1)));
    else if (op == "store") __ Str(x(0), Buffer(number(1)));
    else if (op == "get") __ Ldr(x(0), StackArgument(step.operands[1]));
    else if (op == "put") __ Str(x(1), StackArgument(step.operands[0]));
    else if (op == "vset") __ Movi(v(0).V2D(), number(1));
    else if (op == "vadd") __ Add(v(0).V2D(), v(1).V2D(), v(2).V2D());
    else if (op == "vload") __ Ldr(v(0), Buffer(number(1)));
    else if (op == "vstore") __ Str(v(0), Buffer(number(1)));
    else if (op == "abs") Abs(number(0), number(1), number(2), NoVReg);
    else if (op == "storei") {
      // If the offset is far, Str takes a scratch register, and nobody has told it that x16 is in use.
      Register value = keep_value_in_x16 ? x16 : temps.AcquireX();
      __ Mov(value, number(0));
      __ Str(value, Buffer(number(1)));
    } else if (op == "copy") {
      Register word = temps.AcquireX();
      __ Ldr(word, Buffer(number(0)));
      __ Str(word, Buffer(number(1)));
    } else if (op == "rem") {
      Register quotient = temps.AcquireX();
      __ Udiv(quotient, x(1), x(2));
      __ Msub(x(0), quotient, x(2), x(1));
    } else if (op == "swap") {
      Register parked = temps.AcquireX();
      __ Mov(parked, x(0));
      __ Mov(x(0), x(1));
      __ Mov(x(1), parked);
    } else if (op == "difference") {
      Register gap = temps.AcquireX();
      __ Subs(gap, x(1), x(2));
      __ Cneg(gap, gap, lo);
      __ Eor(x(0), gap, x(1));
    } else if (op == "saturate") {
      Register total = temps.AcquireX(), either = temps.AcquireX();
      __ Adds(total, x(1), x(2));
      __ Orr(either, x(1), x(2));
      __ Csel(x(0), either, total, hs);
    } else if (op == "checksum") {
      __ Eor(x(2), x(1), UINT64_C(0x9e3779b97f4a7c15));
      Popcount(x(0), x(1));
      __ Add(x(0), x(0), x(2));
    } else if (op == "descriptor") {
      Register entry = temps.AcquireX();
      __ Ldr(entry, Buffer(number(2)));
      __ Add(entry, entry, x(1));
      __ And(entry, entry, 0x7f8);
      __ Add(entry, entry, distance_);
      __ Ldr(x(0), MemOperand(x28, entry));
    } else if (op == "vshift") {
      Register masked = temps.AcquireX();
      VRegister amounts = vector().V2D();
      __ And(masked, x(2), 63);
      __ Dup(amounts, masked);
      __ Ushl(v(0).V2D(), v(1).V2D(), amounts);
    } else if (op == "vsum") {
      VRegister both = vector().D();
      __ Addp(both, v(1).V2D());
      __ Fmov(x(0), both);
    } else if (op == "absrows") {
      VRegister biases = vector();
      __ Dup(biases.V2D(), x(0));
      for (uint64_t row = 0; row < number(3); row++)
        Abs(number(1) + 64 * row, number(2) + 16 * number(4) * row, number(4), biases);
    }
  }

  void Popcount(const Register& destination, const Register& source) {
    UseScratchRegisterScope temps(&masm_);
    VRegister counts = temps.AcquireD();
    __ Fmov(counts, source);
    __ Cnt(counts.V8B(), counts.V8B());
    __ Addv(counts.B(), counts.V8B());
    __ Fmov(destination, counts);
  }

  void Abs(uint64_t source, uint64_t destination, uint64_t count, const VRegister& biases) {
    UseScratchRegisterScope temps(&masm_);
    VRegister lanes = temps.AcquireVRegisterOfSize(kQRegSize);
    for (uint64_t offset = 0; offset < 16 * count; offset += 16) {
      __ Ldr(lanes, Buffer(source + offset));
      if (biases.IsValid()) __ Add(lanes.V4S(), lanes.V4S(), biases.V4S());
      __ Abs(lanes.V4S(), lanes.V4S());
      __ Str(lanes, Buffer(destination + offset));
    }
  }

  MacroAssembler masm_;
  int64_t distance_;
  cJSON* events_;
  int holds_ = 0;
  std::map<string, Hold> temporaries_;  // those that have their registers now
  std::vector<CPURegister> released_;
  std::vector<Hold> saves_;
  Exit exit_{};
};

cJSON* Answer(const cJSON* request) {
  if (GET(request, "regfuzz")) return cJSON_Duplicate(greeting, true);
  cJSON* answer = cJSON_CreateObject();
  cJSON_AddNumberToObject(answer, "id", GET(request, "id")->valuedouble);
  try {
    Builder builder(GET(request, "tree"), cJSON_AddArrayToObject(answer, "events"));
    cJSON_AddStringToObject(answer, "code", builder.Hexadecimal().c_str());
  } catch (const Refusal& refusal) {
    cJSON_DeleteItemFromObject(answer, "events");
    cJSON_AddStringToObject(answer, "refused", refusal.reason);
    cJSON_AddNumberToObject(answer, "step", refusal.step);
  }
  return answer;
}

}  // namespace

int main(int argc, char** argv) {
  keep_value_in_x16 = argc > 1 && string(argv[1]) == "--keep-value-in-x16";
  // VIXL prints a failed check on standard output before it aborts. That belongs in the log.
  FILE* answers = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  setbuf(stdout, nullptr);
  std::ios::sync_with_stdio(false);
  for (string line; std::getline(std::cin, line);) {
    cJSON *request = cJSON_Parse(line.c_str()), *answer = Answer(request);
    char* printed = cJSON_PrintUnformatted(answer);
    fprintf(answers, "%s\n", printed);
    fflush(answers);
    cJSON_free(printed);
    cJSON_Delete(answer);
    cJSON_Delete(request);
  }
}
