// Where a method returns its result through a hidden pointer, `this` is the second argument.
//
// build: g++ -g -O1 -no-pie -Wl,--section-start=.shapes=0x10000000 $SRC -o prog
// options: --separate-par=Shape::*:this
// calls: main -> Shape::large():p1=0x10000000 = 1
// calls: main -> Shape::owning():p1=0x10000000 = 1
// calls: main -> Shape::small():p1=0x10000000 = 1
#include "case.h"
#include <memory>

struct Large {
    long a, b, c;
};
struct Owning {
    std::unique_ptr<int> inner;
};
struct Small {
    long a, b;
};

struct Shape {
    KEEP Large large() { return {}; }
    KEEP Owning owning() { return {}; }
    KEEP Small small() { return {}; }
};

__attribute__((section(".shapes"))) Shape shape;

int main() {
    shape.large();
    shape.owning();
    shape.small();
}
