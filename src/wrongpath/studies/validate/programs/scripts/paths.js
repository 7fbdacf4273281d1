var side = 18, seed = 1, cells = [];
for (var i = 0; i < side * side; i++) {
    seed = (seed * 75 + 74) % 65537;
    cells.push({ cost: 1 + seed % 9, best: Infinity });
}
var queue = [0];
cells[0].best = 0;
while (queue.length) {
    var at = queue.shift();
    [at - side, at + side, at % side ? at - 1 : -1, (at + 1) % side ? at + 1 : -1].forEach(function (next) {
        var cell = cells[next];
        if (cell && cells[at].best + cell.cost < cell.best) {
            cell.best = cells[at].best + cell.cost;
            queue.push(next);
        }
    });
}
print(JSON.stringify(cells));
