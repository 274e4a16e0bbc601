"""Writes a random C++ program that calls each of its functions once, with values that are known."""

import random
from typing import NamedTuple

PRELUDE = """
#include <cstdint>
#include <string>
#include <string_view>
enum Color { RED = -2, GREEN = 7, BLUE = 300 };
enum class Small : uint8_t { OFF, ON = 200 };
struct Empty {};
struct Owner { long id; ~Owner() { asm volatile(""); } };
typedef float Vector __attribute__((vector_size(16)));
#define KEEP(value) asm volatile("" :: "m"(value))
"""

INTEGERS = {f"{sign}int{bits}_t": (bits, not sign) for sign in ("", "u") for bits in (8, 16, 32, 64)}
ENUMERATORS = {"Color": ["RED", "GREEN", "BLUE"], "Small": ["OFF", "ON"]}
NUMBERS = [*INTEGERS, *ENUMERATORS, "bool", *["float", "double"] * 3]
TEXTS = ["const char *", "std::string", "const std::string &", "std::string_view"]
# These take registers or stack, and have no value that everycall reads.
FILLERS = {"long double": "1.5L", "Empty": "Empty{}", "Vector": "Vector{}", "_Complex double": "2.0"}


class Value(NamedTuple):
    type: str
    source: str
    leaves: dict  # What is expected, by the steps from the value to each number or text in it.


class Program:
    def __init__(self, seed, function_count, linkage=""):
        self.random = random.Random(seed)
        self.declarations, self.calls = [PRELUDE], []
        self.expected = {}  # For each function, by ARG.
        for number in range(function_count):
            self.add_function(f"f{number}", linkage)

    def text(self):
        return "\n".join([*self.declarations, "int main() {", *self.calls, "}\n"])

    def number(self, type):
        if type in INTEGERS:
            bits, is_signed = INTEGERS[type]
            pattern = self.random.getrandbits(bits)
            return Value(type, f"({type}){pattern}ull",
                         {"": pattern - (is_signed and pattern >> bits - 1 << bits)})
        if type in ENUMERATORS:
            name = self.random.choice(ENUMERATORS[type])
            return Value(type, f"{type}::{name}", {"": name})
        if type == "bool":
            word = self.random.choice(["true", "false"])
            return Value(type, word, {"": word})
        real = self.random.randrange(-9999, 9999) / 8
        return Value(type, f"({type}){real}", {"": real})

    def string(self, type):
        text = "".join(self.random.choices("abc xyz", k=self.random.choice([0, 3, 15, 16, 64, 90])))
        return Value(type, f'"{text}"', {"": text[:64]})

    def bit_field(self):
        bits = self.random.randrange(2, 20)
        number = self.random.randrange(-1 << bits - 1, 1 << bits - 1)
        return Value("int", str(number), {"": number}), f" : {bits}"

    def member(self, depth):
        choice = self.random.random()
        if choice < 0.1:
            return self.bit_field()
        if choice < 0.2 and depth < 2:
            return self.structure(depth + 1), ""
        if choice < 0.3:
            type = self.random.choice(NUMBERS)
            first, second = self.number(type), self.number(type)
            leaves = {"[0]": first.leaves[""], "[1]": second.leaves[""]}
            return Value(type, f"{{{first.source}, {second.source}}}", leaves), "[2]"
        return self.string("const char *") if choice < 0.35 else self.number(self.random.choice(NUMBERS)), ""

    def structure(self, depth=0):
        members = [self.member(depth) for _ in range(self.random.choice([1, 2, 2, 3, 5]))]
        name = f"S{len(self.declarations)}"
        packing = "__attribute__((packed))" if self.random.random() < 0.1 else ""
        fields = " ".join(f"{member.type} m{i}{suffix};" for i, (member, suffix) in enumerate(members))
        self.declarations.append(f"struct {packing} {name} {{ {fields} }};")
        leaves = {f".m{i}{steps}": leaf for i, (member, _) in enumerate(members)
                  for steps, leaf in member.leaves.items()}
        return Value(name, f"{name}{{{', '.join(member.source for member, _ in members)}}}", leaves)

    def pointer(self):
        target = self.structure()
        self.declarations.append(f"{target.type} the_{target.type} = {target.source};")
        return Value(f"{target.type} *", f"&the_{target.type}",
                     {"->" + steps[1:]: leaf for steps, leaf in target.leaves.items()})

    def value(self):
        choice = self.random.random()
        if choice < 0.5:
            return self.number(self.random.choice(NUMBERS))
        if choice < 0.72:
            return self.structure()
        if choice < 0.84:
            return self.string(self.random.choice(TEXTS))
        if choice < 0.9:
            return self.pointer()
        if choice < 0.94:
            number = self.random.getrandbits(40)
            return Value("Owner", f"Owner{{{number}}}", {".id": number})
        return Value(*self.random.choice(list(FILLERS.items())), {})

    def add_function(self, name, linkage):
        parameters = {f"a{i}": self.value() for i in range(self.random.choice([1, 3, 6, 9, 16]))}
        result = self.value()
        while result.type.endswith("&"):
            result = self.value()
        # With internal linkage, the compiler may drop what a function does not use.
        used = [key for key in parameters if not linkage or self.random.random() < 0.7]
        declared = ", ".join(f"{value.type} {key}" for key, value in parameters.items())
        values = {**parameters, "return": result}
        if self.random.random() < 0.25 and not linkage:
            number = self.random.getrandbits(31)
            used.append("own")
            values["this"] = Value("", "", {"->own": number})
            self.declarations.append(f"struct C{name} {{ int own; {result.type} {name}({declared}); }};")
            self.declarations.append(f"C{name} o{name}{{{number}}};")
            callee, name = f"o{name}.{name}", f"C{name}::{name}"
        else:
            callee = name
        keeping = "".join(f"KEEP({key}); " for key in used)
        body = f'{{ {keeping}asm volatile(""); return {result.source}; }}'
        head = f"{linkage} __attribute__((noinline)) {result.type} {name}({declared})"
        self.declarations.append(f"{head} {body}")
        call = f"{callee}({', '.join(value.source for value in parameters.values())})"
        self.calls.append(f"{{ auto result = {call}; KEEP(result); }}")
        self.expected[name] = {key + steps: leaf for key, value in values.items()
                               for steps, leaf in value.leaves.items()}
