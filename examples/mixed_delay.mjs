// The Mixed Delay algorithm on data, with one lag and the exhaustive search.
//
//   mdexact cases suite --data
//   node examples/mixed_delay.mjs suite > answers.json
//   mdexact grade suite answers.json
import { readFileSync } from "node:fs";
import { join } from "node:path";

const folder = process.argv[2];
const read = (file) => readFileSync(join(folder, file), "utf8");
const { suite, options, cases } = JSON.parse(read("cases.json"));

// A pair has three tests. A normal variable exceeds z in size with a chance below exp(-z^2 / 2).
const critical = 2 * Math.log(3 / options.alpha);

// Covariances of the n presents, and then the n pasts. The data have mean zero.
function covariances(rows) {
  const windows = rows.slice(1).map((row, t) => [...row, ...rows[t]]);
  const terms = [...windows[0].keys()];
  return terms.map((a) => terms.map((b) => windows.reduce((sum, w) => sum + w[a] * w[b], 0)));
}

const given = (V, k) => V.map((row, a) => row.map((v, b) => v - (V[a][k] * V[k][b]) / V[k][k]));

function reconstruct(csv) {
  const [names, ...lines] = csv.trim().split(/\r?\n/).map((line) => line.split(","));
  const n = names.length;
  const V = covariances(lines.map((line) => line.map(Number)));

  // Whether x helps to predict y, however each other node is given: not at all, by its past, or whole.
  function linked(V, x, y, [other, ...rest]) {
    if (other === undefined) return (lines.length * V[x][y] ** 2) / (V[x][x] * V[y][y]) > critical;
    const past = given(V, n + other);
    return [V, past, given(past, other)].every((W) => linked(W, x, y, rest));
  }

  const feedthrough = [];
  const delayed = [];
  for (let j = 0; j < n; j++) {
    for (let i = 0; i < j; i++) {
      const others = [...names.keys()].filter((k) => k !== i && k !== j);
      if (linked(given(given(V, n + i), n + j), i, j, others)) {
        feedthrough.push([names[i], names[j]]);
        continue;
      }
      for (const [from, to] of [[i, j], [j, i]]) {
        if (linked(given(V, n + to), n + from, to, others)) delayed.push([names[from], names[to]]);
      }
    }
  }
  return { feedthrough, delayed };
}

const inputs = cases.flatMap((entry) => entry.inputs);
const answers = inputs.map(({ id, file }) => ({ id, ...reconstruct(read(file)) }));
console.log(JSON.stringify({ suite, answers }));
