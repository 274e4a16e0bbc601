"""--separate-par with arguments by name."""

from collections import Counter

from support import Scenario, arcs


class Splitting(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("store.cpp", "-g -O2", "g++")

    def buckets(self, *arguments):
        part = self.profile(*(f"--separate-par=Store::put:{argument}" for argument in arguments), "./prog")
        return {callee.partition("):")[2]: calls for (_, callee), (calls, _) in arcs(part).items()
                if callee.startswith("Store::put")}

    def test_a_value_is_read_as_its_type_says(self):
        self.assertEqual(self.buckets("size"),
                         {"size=4294967296": 15, **{f"size={i}": 1 for i in range(0, 30, 2)}})
        self.assertEqual(self.buckets("key"),
                         {'key="often"': 20, 'key="a key that is too long to lie inside its string"': 10})
        self.assertEqual(self.buckets("options->mode", "options->depth"),
                         {"options->mode=WRITE:options->depth=-2": 25, "options->mode=?:options->depth=?": 5})

    def test_buckets_go_by_borders_or_by_powers_of_two(self):
        self.assertEqual(self.buckets("share:1,5"), {"share<1": 4, "1<=share<5": 16, "share>=5": 10})
        powers = Counter(1 << size.bit_length() for size in range(2, 30, 2))
        self.assertEqual(self.buckets("size:log2"),
                         {"size=0": 1, "4294967295<size<8589934592": 15,
                          **{f"{power // 2 - 1}<size<{power}": calls for power, calls in powers.items()}})

    def test_what_cannot_be_read_as_asked_draws_a_warning(self):
        done = self.count("-q", "-o", "out", "--separate-par=Store::put:3", "--separate-par=Store::put:sise",
                          "./prog")
        self.assertIn("that argument is the parameter size, which has another type", done.stderr)
        self.assertIn("it has no parameter sise; it has this, share, key, size, options", done.stderr)
        self.assertIn("before it has a result", self.count("--separate-par=f:return", "./prog").stderr)

    def test_a_type_with_a_billion_nested_members_does_not_hold_up_the_run(self):
        unions = "".join(f"union u{level + 1} {{ union u{level} a, b; }};\n" for level in range(30))
        (self.directory / "nested.c").write_text(
            f"union u0 {{ char bytes[128]; }};\n{unions}volatile long sink;\nunion u30 wide;\n"
            "__attribute__((noipa)) void put(long size, union u30 last) { sink = size; }\n"
            "int main(void) { put(7, wide); }\n")
        self.shell("gcc -g -O1 nested.c -o prog")
        part = self.profile("--separate-par=put:size", "./prog")
        self.assertEqual(arcs(part)["main", "put:size=7"][0], 1)
