#ifdef MARKED
#include "chosen.h"
#else
#define CHOSEN
#endif
namespace geo {
CHOSEN int area(int side) { return side * side; }
int area(int width, int height) { return width * height; }
int area_sum(int x) { return x + 1; }
}
template <class T> struct Box {
    T value;
    CHOSEN Box(T start) : value(start) {}
    CHOSEN T get() { return value; }
    void set(T next) { value = next; }
};
template <class T> CHOSEN T twice(T x) { return x + x; }
int main() {
    Box<int> small(geo::area(2));
    Box<long> large(geo::area(2, 3));
    small.set(geo::area_sum(small.get()));
    auto chosen = [](int x) CHOSEN { return x + 1; };
    auto other = [](long x) { return x + 2; };
    return chosen(twice(small.value)) + other(twice(large.get())) != 25;
}
