// Benchmarks as a user of CodSpeed's plugin for tinybench writes them.
import { withCodSpeed } from "@codspeed/tinybench-plugin";
import { Bench } from "tinybench";

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
const rows = Array.from({ length: 10000 }, (_, id) => ({ id, name: `row ${id}`, tags: ["a", "b"] }));

const bench = withCodSpeed(new Bench());
bench.add("fibonacci", () => fibonacci(25));
bench.add("json", () => JSON.parse(JSON.stringify(rows)));
bench.add("sort", () => rows.map((row) => row.name).sort());
await bench.run();
