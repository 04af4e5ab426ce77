// An allocator for --allocator-command. It knows no op: constraints tell it all that it needs.
// Value n lives in slot n, and is in a register only for the instruction that reads or writes it.
// docs/tutorials/allocator-command.md builds and runs it.

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GET cJSON_GetObjectItemCaseSensitive
#define EACH(item, list) for (const cJSON *item = (list)->child; item; item = item->next)

enum { MOST_OPERANDS = 256, MOST_RESULTS = 8 };

typedef struct { char name[16]; } Location;  // "x3", "q0", "slot7", "in0" or "out1"
typedef uint64_t Registers;                  // a bit each for x0 to x30, and from bit 32 for q0 to q31

static const cJSON *machine, *function;
static const char **types;  // by value
static int values, slots;

static const char *text(const cJSON *object, const char *key) { return GET(object, key)->valuestring; }
static bool is(const cJSON *operand, const char *constraint) {
  return operand && !strcmp(text(operand, "constraint"), constraint);
}
static int value_of(const cJSON *operand) { return GET(operand, "value")->valueint; }
static const char *class_of(int value) { return types[value][0] == 'f' || types[value][0] == 'v' ? "vector" : "int"; }

static Location named(const char *name) {
  Location location;
  snprintf(location.name, sizeof location.name, "%s", name);
  return location;
}

static Location numbered(const char *prefix, int number) {
  Location location;
  snprintf(location.name, sizeof location.name, "%s%d", prefix, number);
  return location;
}

static Location slot(int number) {
  if (number >= slots) slots = number + 1;
  return numbered("slot", number);
}

// Nothing for a location in memory.
static Registers bit(Location location) {
  char letter = location.name[0];
  return letter == 'x' || letter == 'q' ? 1ull << (atoi(location.name + 1) + 32 * (letter == 'q')) : 0;
}

static Registers set_of(const cJSON *names) {
  Registers set = 0;
  EACH(name, names) set |= bit(named(name->valuestring));
  return set;
}

static Location free_register(const char *class, Registers taken) {
  EACH(name, GET(GET(machine, "allocatable"), class))
    if (!(bit(named(name->valuestring)) & taken)) return named(name->valuestring);
  fprintf(stderr, "error: out of %s registers\n", class);
  abort();
}

// The number of a vector register that starts `length` allocatable ones.
static int start_of_run(int length) {
  Registers vectors = set_of(GET(GET(machine, "allocatable"), "vector")) >> 32, run = (1ull << length) - 1;
  int start = 0;
  while (start < 32 && ((vectors | vectors << 32) >> start & run) != run) start++;
  return start;
}

// From memory to memory it goes through a register, so do that while none is in use.
static void copy(cJSON *edits, Location destination, Location source, int value) {
  if (!bit(destination) && !bit(source)) {
    Location through = free_register(class_of(value), 0);
    copy(edits, through, source, value);
    source = through;
  }
  cJSON *move = cJSON_CreateObject();
  cJSON_AddStringToObject(move, "destination", destination.name);
  cJSON_AddStringToObject(move, "source", source.name);
  cJSON_AddStringToObject(move, "type", types[value]);
  cJSON_AddItemToArray(edits, move);
}

// An argument may also be a parameter, so all go to spare slots before any parameter is written.
static cJSON *along(const cJSON *edge) {
  const cJSON *target = cJSON_GetArrayItem(GET(function, "blocks"), GET(edge, "target")->valueint);
  cJSON *edits = cJSON_CreateArray();
  int spare = values;
  EACH(argument, GET(edge, "arguments")) copy(edits, slot(spare++), slot(argument->valueint), argument->valueint);
  spare = values;
  EACH(parameter, GET(target, "parameters")) copy(edits, slot(parameter->valueint), slot(spare++), parameter->valueint);
  return edits;
}

// Places the operands or results that have little choice: fixed ones, and a tuple. Returns their registers.
static Registers settle(const cJSON *operands, Location *locations) {
  Registers taken = 0;
  int n = 0, length = 1, step = 0;
  EACH(operand, operands) length += is(operand, "follows");
  EACH(operand, operands) {
    locations[n] = named("");
    if (is(operand, "fixed")) locations[n] = named(text(operand, "location"));
    if (is(operand, "follows") || is(operand->next, "follows"))
      locations[n] = numbered("q", (start_of_run(length) + step++) % 32);
    taken |= bit(locations[n++]);
  }
  return taken;
}

static void add_location(cJSON *list, Location location) {
  cJSON_AddItemToArray(list, cJSON_CreateString(location.name));
}

// Takes over `*stores`, the edits that save the last instruction's results, and leaves there those for this one's.
static cJSON *place(const cJSON *instruction, cJSON **stores) {
  const cJSON *uses = GET(instruction, "operands"), *defines = GET(instruction, "results");
  cJSON *placement = cJSON_CreateObject(), *before = *stores;
  cJSON_AddItemToObject(placement, "before", before);
  Location reads[MOST_OPERANDS], writes[MOST_RESULTS];
  Registers read = settle(uses, reads), written = settle(defines, writes);

  cJSON *operands = cJSON_AddArrayToObject(placement, "operands");
  int n = 0;
  EACH(use, uses) {
    if (is(use, "anywhere")) reads[n] = slot(value_of(use));
    int earlier = 0;  // the same value twice gets one register, since there may be no other
    for (const cJSON *other = uses->child; other != use && !reads[n].name[0]; other = other->next, earlier++)
      if (value_of(other) == value_of(use) && is(other, "register")) reads[n] = reads[earlier];
    if (!reads[n].name[0]) reads[n] = free_register(class_of(value_of(use)), read);
    read |= bit(reads[n]);
    add_location(operands, reads[n++]);
  }
  for (int to_registers = 0; to_registers <= 1; to_registers++) {
    n = 0;
    EACH(use, uses) {
      Location at = reads[n++];
      if (!is(use, "anywhere") && (bit(at) != 0) == to_registers) copy(before, at, slot(value_of(use)), value_of(use));
    }
  }

  cJSON *temporaries = cJSON_AddArrayToObject(placement, "temporaries");
  EACH(class, GET(instruction, "temporaries")) {
    Location temporary = free_register(class->valuestring, read | written);
    written |= bit(temporary);
    add_location(temporaries, temporary);
  }

  cJSON *results = cJSON_AddArrayToObject(placement, "results");
  *stores = cJSON_CreateArray();
  n = 0;
  EACH(define, defines) {
    Location at = is(define, "tied") ? reads[GET(define, "operand")->valueint] : writes[n];
    Registers too_soon = is(define, "early") ? read | set_of(GET(instruction, "clobbers")) : 0;
    if (!at.name[0]) at = free_register(class_of(value_of(define)), written | too_soon);
    written |= bit(at);
    add_location(results, at);
    copy(*stores, slot(value_of(define)), at, value_of(define));
    n++;
  }

  cJSON *edges = cJSON_AddArrayToObject(placement, "edges");
  EACH(edge, GET(instruction, "edges")) cJSON_AddItemToArray(edges, along(edge));
  return placement;
}

static cJSON *store_parameters(void) {
  cJSON *stores = cJSON_CreateArray();
  for (int from_registers = 1; from_registers >= 0; from_registers--) {
    const cJSON *name = GET(function, "parameter_locations")->child;
    EACH(parameter, GET(GET(function, "blocks")->child, "parameters")) {
      Location at = named(name->valuestring);
      if ((bit(at) != 0) == from_registers) copy(stores, slot(parameter->valueint), at, parameter->valueint);
      name = name->next;
    }
  }
  return stores;
}

static void allocate(const cJSON *request, cJSON *answer) {
  machine = GET(request, "machine");
  function = GET(request, "function");
  types = realloc(types, (cJSON_GetArraySize(GET(function, "types")) + 1) * sizeof *types);
  values = slots = 0;
  EACH(type, GET(function, "types")) types[values++] = type->valuestring;

  cJSON *blocks = cJSON_AddArrayToObject(answer, "blocks"), *stores = store_parameters();
  EACH(block, GET(function, "blocks")) {
    cJSON *placements = cJSON_CreateArray();
    EACH(instruction, GET(block, "instructions")) cJSON_AddItemToArray(placements, place(instruction, &stores));
    cJSON_AddItemToArray(blocks, placements);
  }
  cJSON_Delete(stores);

  cJSON *area = cJSON_AddArrayToObject(answer, "slots");
  for (int number = 0; number < slots; number++) {
    cJSON *bytes = cJSON_CreateObject();
    cJSON_AddNumberToObject(bytes, "offset", 16 * number);
    cJSON_AddNumberToObject(bytes, "size", 16);
    cJSON_AddItemToArray(area, bytes);
  }
}

int main(void) {
  char *line = NULL;
  size_t capacity = 0;
  while (getline(&line, &capacity, stdin) > 0) {
    cJSON *request = cJSON_Parse(line), *answer = cJSON_CreateObject();
    if (GET(request, "regfuzz")) {
      cJSON_AddNumberToObject(answer, "version", 1);  // without "features", it takes them all
    } else {
      cJSON_AddNumberToObject(answer, "id", GET(request, "id")->valuedouble);
      allocate(request, answer);
    }
    char *printed = cJSON_PrintUnformatted(answer);
    puts(printed);
    fflush(stdout);
    free(printed);
    cJSON_Delete(answer);
    cJSON_Delete(request);
  }
  free(line);
  return 0;
}
