// Objects, strings, sorting, JSON and exceptions.
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

var total = 0;
for (var round = 0; round < 12; round++) {
    var rows = [];
    for (var i = 0; i < 2000; i++)
        rows.push({ name: "row " + (i * 7919 % 2003), size: i % 97 });
    rows.sort(function (a, b) { return a.name < b.name ? -1 : 1; });
    JSON.parse(JSON.stringify(rows)).forEach(function (row) {
        try {
            if (row.size === 0)
                throw new Error(row.name);
            total += row.name.replace(/\d+/, "n").length;
        } catch (error) {
            total += error.message.length;
        }
    });
    total += fib(18);
}
total;
