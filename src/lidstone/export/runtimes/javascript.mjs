// A Naive Bayes classifier, exported by Lidstone. It imports nothing.
//
// predictProba(row) gives each label's probability, and predict(row) the answer. A row is a text or
// an object of cells. null, NaN and "" are empty cells.

const MODEL = JSON.parse("MODEL AS JSON");
export const LABELS = MODEL.outputs.map(([label]) => label);
const FLAGS = new Map(Object.entries({ true: 1, yes: 1, y: 1, t: 1, false: 0, no: 0, n: 0, f: 0 }));
const FOLDS = new Map(MODEL.characters?.folds);
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?%?$/i;
const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[-+]\d\d:?\d\d)?)?$/;

for (const column of MODEL.inputs) {
  column.places = new Map(column.categories.map((value, at) => [value, at]));
}
for (const level of MODEL.texts.flatMap((text) => text.levels)) {
  const names = level.features.split(level.separator);
  const cells = level.cells.split(";").map((own) => JSON.parse(`[${own}]`));
  const digits = level.places.length / names.length;
  const place = (at) => parseInt(level.places.slice(at * digits, (at + 1) * digits), 16);
  level.cells = new Map(names.map((name, at) => [name, cells[place(at)]]));
}

/** Each label's probability. */
export function predictProba(row) {
  const proba = probabilities(row);
  return Object.fromEntries(MODEL.outputs.map(([label, k]) => [label, proba[k] ?? 0]));
}

/** The label under the model's costs and target, or "unsure". */
export function predict(row) {
  const { costs, least, scales, sure: needed, positive, threshold } = MODEL.rule;
  const proba = probabilities(row);
  const gains = [...proba];
  for (const [truth, said, cost] of costs) gains[said] -= proba[truth] * cost;
  let chosen = gains.indexOf(Math.max(...gains));
  let sure = Math.max(...proba) >= least;
  if (scales) {
    const scaled = proba.map((p, k) => p * scales[k]);
    sure &&= scaled[chosen] >= needed * sum(scaled);
    sure &&= proba.length === 2 || scaled[chosen] === Math.max(...scaled);
  }
  if (positive !== null) {
    const costly = costs.length && sure && chosen === positive;
    if (proba[positive] >= threshold || costly) return MODEL.labels[positive];
    chosen = 1 - positive;
  }
  return sure ? MODEL.labels[chosen] : "unsure";
}

function probabilities(row) {
  const given = readCells(row);
  const cells = new Map(given);
  for (const column of MODEL.inputs) {
    for (const [name, intercept, slope] of column.surrogates) {
      if (cells.get(column.name) === null && given.get(name) !== null) {
        cells.set(column.name, intercept + slope * given.get(name));
      }
    }
  }
  const evidence = [
    MODEL.intercept,
    ...MODEL.curves.map((one) => curve(one, cells.get(one.column))),
    ...MODEL.tables.map((one) => table(one, cells)),
    ...MODEL.distances.map((one) => distances(one, given)),
    ...MODEL.texts.map((one) => words(one, cells.get(one.column))),
  ];
  const scores = transposed(evidence).map(sum);
  const top = Math.max(...scores);
  const weights = scores.map((score) => Math.exp(score - top));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

// Reading cells

function readCells(row) {
  const { inputs } = MODEL;
  if (typeof row !== "object" || row === null || Array.isArray(row)) {
    if (inputs.length > 1 || inputs[0].cells !== "text") {
      throw new TypeError(`This model takes an object of ${inputs.map((column) => column.name)}.`);
    }
    if (Array.isArray(row) && !MODEL.texts[0].given) throw new TypeError("Give one text at a time.");
    row = { [inputs[0].name]: row };
  }
  const read = (column) => {
    if (!Object.hasOwn(row, column.name)) {
      throw new Error(`The row has no column "${column.name}". Give null for an empty cell.`);
    }
    const cell = row[column.name] ?? NaN;
    if (Number.isNaN(cell)) return null;
    if (column.cells === "text") return cell;
    return (column.cells === "categories" ? category : number)(column, cell);
  };
  return new Map(inputs.map((column) => [column.name, read(column)]));
}

// Its place among the known ones, or their number if it is unseen.
function category({ places, missing_words, boolean }, cell) {
  let text = String(typeof cell === "number" ? decimal(cell) : cell).trim().normalize("NFKC");
  const lower = text.toLowerCase();
  text = lower === "true" || lower === "false" ? lower : text.replace(/^(-*\d+)\.0$/, "$1");
  if (missing_words.includes(text.toLowerCase())) return null;
  if (boolean && !places.has(text) && /^[01]$/.test(text)) text = String(text === "1");
  const title = lower.replace(/(?<!\p{Cased})\p{Cased}/gu, (c) => c.toUpperCase());
  const alike = [...new Set([lower, text.toUpperCase(), title])].filter((v) => places.has(v));
  if (!places.has(text) && alike.length === 1 && [...text].length > 1) text = alike[0];
  return places.get(text) ?? places.size;
}

function number(column, cell) {
  let text = String(cell).trim();
  let x = NaN;
  if (column.missing_words.includes(text.toLowerCase())) return null;
  if (column.dates) {
    const [, day, time = "00:00", zone = "Z"] = DATE.exec(text) ?? [];
    x = (cell instanceof Date ? cell.getTime() : Date.parse(`${day}T${time}${zone}`)) / 864e5;
  } else if (typeof cell !== "string") {
    x = typeof cell === "object" ? NaN : Number(cell);
  } else if (column.cells === "flags" && FLAGS.has(text.toLowerCase())) {
    x = FLAGS.get(text.toLowerCase());
  } else {
    if (column.decimal_comma) text = text.replace(".", " ").replace(",", ".");
    if (NUMBER.test(text)) x = parseFloat(text) / (text.endsWith("%") ? 100 : 1);
  }
  if (!Number.isFinite(x)) {
    const wanted = column.dates ? "a date such as 2024-12-31" : "a plain number";
    throw new Error(`Column "${column.name}": "${cell}" is not ${wanted}.`);
  }
  if (column.missing_numbers.includes(x)) return null;
  if (column.percent && Math.abs(x) > 1 && !text.endsWith("%")) {
    throw new Error(`Column "${column.name}": write "${cell}" with its %, or as a share.`);
  }
  return column.decimals ? decimal(x) : x;
}

// 0.1, if x is what float32 makes of 0.1.
function decimal(x) {
  const rounded = Number(x.toPrecision(7));
  return x % 1 && Math.fround(rounded) === x ? rounded : x;
}

const foldedCharacters = new Map();

// What it becomes, each with a role: letter, mark, single, punctuation or gap.
function folded(character) {
  if (!foldedCharacters.has(character)) {
    const { hidden, unspaced, symbols } = MODEL.characters;
    const within = (edges, c) => countUpTo(edges, c.codePointAt(0)) % 2;
    const fold = (text) =>
      [...text.normalize("NFKD")].map((c) => FOLDS.get(c) ?? c.toLowerCase()).join("");
    const role = (c) => {
      if (/\p{M}/u.test(c)) return "M";
      if (/[\p{Z}\p{Cc}\p{Cs}]/u.test(c)) return " ";
      if (/[\p{L}\p{N}_]/u.test(c)) return within(unspaced, c) && !/\p{Nd}/u.test(c) ? "S" : "L";
      return /\p{P}/u.test(c) && !symbols.includes(c) ? "P" : "S";
    };
    const kept = [...fold(fold(character))].filter((c) => !within(hidden, c));
    foldedCharacters.set(character, kept.map((c) => [c, role(c)]));
  }
  return foldedCharacters.get(character);
}

function tokensOf({ given, one_i, punctuation, stop_words }, cell) {
  const parts = Array.isArray(cell) ? cell : given ? String(cell ?? "").split(/\s+/) : [cell];
  let tokens = parts.map((part) => String(part ?? "")).filter(Boolean);
  if (!given) {
    const text = [];
    let roles = "";
    for (const character of tokens.join(" ")) {
      if (one_i && character === "\u0307" && text.at(-1) === "i") continue;
      for (const [c, role] of folded(one_i && "İı".includes(character) ? "i" : character)) {
        text.push(c);
        roles += role;
      }
    }
    const spelled = (start, end) => text.slice(start, end).join("").normalize("NFD");
    tokens = [...roles.matchAll(/[LM]+|[SP]M*/g)]
      .filter(([token]) => punctuation || token[0] !== "P")
      .map(({ 0: token, index }) => spelled(index, index + token.length));
  }
  const unwanted = new Set(stop_words);
  return tokens.filter((token) => !unwanted.has(token));
}

// Formulas

function curve({ starts, origins, coefficients, empty }, x) {
  if (x === null) return empty;
  const piece = countUpTo(starts, x);
  const powers = coefficients[piece].map((_, n) => (x - origins[piece]) ** n);
  return transposed(coefficients[piece]).map((own) => dot(own, powers));
}

function table({ axes, rows, empty }, cells) {
  let at = 0;
  for (const { column, size, cuts, of_value } of axes) {
    const cell = cells.get(column);
    if (cell === null) return empty;
    at = at * size + (of_value ? of_value[cell] : cuts.filter((cut) => cell > cut).length);
  }
  return rows[at];
}

function distances({ columns, centres, scales, wild, precision, means, weight, limit }, cells) {
  const x = columns.map((name, j) => ((cells.get(name) ?? Infinity) - centres[j]) / scales[j]);
  const gaps = [...x.keys()].filter((j) => Math.abs(x[j]) > wild);
  const away = transposed(means).map((mean) =>
    x.map((value, j) => (Math.abs(value) > wild ? 0 : value - mean[j])),
  );
  const pulls = away.map((own) => precision.map((line) => dot(line, own)));
  let squares = away.map((own, k) => dot(own, pulls[k]));
  // Gaussian elimination gives each empty cell the value that is nearest to each class.
  const lines = gaps.map((i) => [...gaps.map((j) => precision[i][j]), ...pulls.map((p) => p[i])]);
  lines.forEach((pivot, step) => {
    squares = squares.map((square, k) => square - pivot[gaps.length + k] ** 2 / pivot[step]);
    for (const line of lines.slice(step + 1)) {
      const share = line[step] / pivot[step];
      pivot.forEach((value, j) => (line[j] -= share * value));
    }
  });
  const trust = (limit / Math.max(Math.min(...squares), limit)) ** 2;
  return squares.map((square) => -0.5 * weight * trust * square);
}

function words(formula, cell) {
  const { counting, levels, between, empty, present } = formula;
  const tokens = tokensOf(formula, cell);
  const first = tokens.length ? present : empty;
  const sizes = [];
  const sums = levels.map((level) => {
    const all = features(level, tokens, between);
    const counted = counting === "each" ? all : [...new Set(all)];
    const found = counted.map((feature) => level.cells.get(feature)).filter(Boolean);
    const total = level.absent.map((absent) => found.length * absent);
    found.forEach((cells, place) => {
      const early = 1 - (2 * place + 1) / found.length;
      for (let at = 0; at < cells.length; at += 3) {
        total[cells[at]] += cells[at + 1] + early * cells[at + 2];
      }
    });
    sizes.push(found.length);
    return total;
  });
  const divisor = (size) => ({ each: 1, set: size, pooled: sum(sizes) })[counting];
  const scales = sizes.map((size) => Math.max(divisor(size), 1) ** -0.5);
  return transposed(sums).map((own, k) => first[k] + dot(own, scales));
}

function features({ words, characters }, tokens, between) {
  const [shortest, longest] = characters ?? [words, words];
  const parts = characters ? [...["", ...tokens, ""].join(" ")] : tokens;
  const found = [];
  for (let at = 0; at < parts.length; at++) {
    for (let end = at + shortest; end <= Math.min(at + longest, parts.length); end++) {
      found.push(parts.slice(at, end).join(characters ? "" : between));
    }
  }
  return found;
}

// How many of the sorted values are at most x.
function countUpTo(values, x) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] <= x) low = middle + 1;
    else high = middle;
  }
  return low;
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function dot(a, b) {
  return a.reduce((total, value, at) => total + value * b[at], 0);
}

function transposed(rows) {
  return rows[0].map((_, k) => rows.map((row) => row[k]));
}
