"use strict";
// A very long form is on the other page.
if (document.querySelector("form.calculator")) {
  const form = document.querySelector("form.calculator");
  const model = JSON.parse(form.dataset.model), outcome = model.outcome;
  const inputs = [...form.querySelectorAll(".field > :is(input, select, textarea)")];
  const DAY = 86400000, MOST_SHARES = 40;
  const commaIsDecimal = model.comma || (0.5).toLocaleString().includes(",");

  // Reading. A cell has a `value`, which is null for a blank, or else an `error`.

  function readNumber(text, field) {
    const plain = text.replace("\u2212", "-").replace(",", ".");
    const value = Number(plain), marked = /^[+-]?[1-9]\d{0,2}\.\d{3}$/.test(plain);
    if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) || Math.abs(value) > 1e150) {
      return { error: "Not a number. Type it like 1234.5, without a unit." };
    }
    if (marked && text.includes(",")) {
      return { error: `Is that ${plain} or ${plain.replace(".", "")}? Type one of those.` };
    }
    if (field.codes.includes(value) || model.missing.some((word) => word && Number(word) === value)) {
      return { value: null, note: "This code stands for a blank." };
    }
    const doubtful = text.includes(",") || (marked && commaIsDecimal);
    return { value, note: doubtful ? `Read as ${value}, with a decimal point.` : "" };
  }

  function readAmount(text, field) {
    const cell = text ? readNumber(text, field) : { value: null }, [low, high] = field.usual;
    if (cell.value === null) return { error: "This is needed." };
    if (cell.value < 0) return { error: "This cannot be negative." };
    // An exposure of 1 gives the count for each unit.
    const far = cell.value !== 1 && (cell.value < low || cell.value > high);
    return far ? { ...cell, warning: "Far from the training values. Check the unit." } : cell;
  }

  function readDate(text, input) {
    const [, day, hour, rest] = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d?)(:\d\d(?::\d\d)?))?$/.exec(text) ?? [];
    const written = `${day}T${(hour ?? "0").padStart(2, "0")}${rest ?? ":00"}`;
    const value = new Date(`${written}Z`);
    // A Date takes 30 February for a day in March.
    const real = !isNaN(value) && value.toISOString().startsWith(written);
    if (real && (hour || !input.defaultValue.includes(":"))) return { value };
    return { error: `Type it like ${input.defaultValue}.` };
  }

  function read(input, field) {
    const text = input.value.normalize("NFC").trim();
    if (field.kind === "total" || field.kind === "exposure") return readAmount(text, field);
    if (field.kind === "choice") return { value: text || null };
    if (!text || model.missing.includes(text)) return { value: null };
    if (field.kind === "text") return { value: text };
    if (field.kind === "number") return readNumber(text, field);
    return readDate(field.kind === "time" ? `1970-01-01 ${text}` : text, input);
  }

  // Words are found as in data/reading/words.py.

  const SPECIAL = { "\u0130": "i", "\u0131": "i", "\u00df": "ss", "\u1e9e": "ss", "\u2019": "'" };

  function foldedLetter(letter) {
    const cases = [letter.toUpperCase().toLowerCase(), letter.toLowerCase(), letter];
    return SPECIAL[letter] ?? cases.find((found) => [...found].length === 1);
  }

  function caseless(text, folded) {
    if (!folded) return text.toLowerCase().replaceAll("\u2019", "'");
    return [...text].map(foldedLetter).join("").replaceAll("i\u0307", "i");
  }

  function phrases(text, folded) {
    const apart = `[${model.unspaced}${folded ? `${model.emoji}\\p{So}\\p{Sc}\\p{Sm}` : ""}]`;
    const marks = "(?:(?![\\ufe00-\\ufe0f\\u{1f000}-\\u{10ffff}])\\p{M})*";
    const run = `(?:(?!${apart})[\\p{L}\\p{N}]${marks})+`;
    const word = new RegExp(`${apart}${marks}|${run}(?:['\\u200c\\u200d]${run})*`, "gu");
    const words = caseless(text, folded).match(word) ?? [];
    return new Set([...words, ...words.slice(1).map((next, at) => `${words[at]} ${next}`)]);
  }

  // The model. A share has one number for each sum.

  const plus = (a, b, times = 1) => a.map((value, k) => value + times * b[k]);

  function levelOf(share, cell) {
    const named = (options) => cell.value.toLocaleString("en-GB", { ...options, timeZone: "UTC" });
    if (share.part === "hour") return String(cell.value.getUTCHours());
    if (share.part === "weekday" || share.part === "month") return named({ [share.part]: "long" });
    if (share.part !== "word") return share.levels[cell.value]?.[0];
    cell.phrases ??= phrases(cell.value, share.folded);
    return cell.phrases.has(share.folded ? caseless(share.value, true) : share.value) ? "yes" : "no";
  }

  function numberOf(share, cell, cells) {
    if (share.part) return (cell.value - new Date(`${share.value}T00:00Z`)) / DAY;
    if (!share.scaling) return cell.value;
    const total = cells[share.scaling.field].value;
    if (cell.value < 0) cell.error = "This cannot be negative.";
    if (cell.value > total) cell.error = "This cannot be more than the total.";
    return total > 0 ? cell.value * (share.scaling.total / total) : cell.value;
  }

  function added(share, cells) {
    const cell = cells[share.field];
    if (cell.value === null || cell.error) return share.blank;
    if (share.levels) {
      const level = levelOf(share, cell), own = share.levels.find(([name]) => name === level);
      return own ? own[1] : share.other;
    }
    const value = numberOf(share, cell, cells);
    if (value < share.ends[0] || value > share.ends[1]) {
      const scale = share.scaling ? ` in a total of ${share.scaling.total}` : "";
      cell.warning = `Outside the training range, about ${share.range}${scale}. Check the unit.`;
    }
    const x = share.offset ? Math.sign(value) * Math.log2(1 + Math.abs(value / share.offset)) : value;
    const held = (least, most) => Math.min(Math.max(x, least ?? -Infinity), most ?? Infinity);
    const zero = share.blank.map(() => 0);
    return share.slopes.reduce((sum, [least, most, weights]) => plus(sum, weights, held(least, most)), zero);
  }

  // Each class's probability, or else the prediction alone.
  function predicted(shares, exposure) {
    const sums = shares.reduce((sum, share) => plus(sum, share), model.intercepts), [sum] = sums;
    if (outcome.link === "identity") return sums;
    if (outcome.link === "log") return [Math.min(Math.exp(sum), outcome.highest ?? Infinity) * exposure];
    if (outcome.link === "hazard") return [1 - outcome.baseline ** Math.exp(Math.min(sum, 300))];
    const logs = sums.length > 1 ? sums : [0, 1].map((k) => (k === outcome.positive ? sum : 0));
    const weights = logs.map((log) => Math.exp(log - Math.max(...logs)));
    return weights.map((weight) => weight / weights.reduce((a, b) => a + b));
  }

  // The classes, with the predicted one first. Rounding error is a tie, as in `decide`.
  function ranked(chances) {
    const worth = chances.map((chance, k) => Math.round(1e12 * chance * outcome.stakes[k]));
    return [...chances.keys()].sort((a, b) => worth[b] - worth[a] || chances[b] - chances[a]);
  }

  // Showing. Users' text goes into the page only as text.

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  const rounded = (value, digits) => String(Math.abs(value) >= 10 ** (digits - 1) ? Math.round(value) : +value.toPrecision(digits));
  const percent = (p) => (p < 0.001 ? "<0.1%" : p > 0.999 ? ">99.9%" : `${(100 * p).toFixed(1)}%`);
  const shown = (value) => (["identity", "log"].includes(outcome.link) ? rounded(value, outcome.digits) : percent(value));
  const data = (value, text = shown(value)) => Object.assign(element("data", "", text), { value });
  const className = (k) => element("bdi", "", outcome.classes[k]);

  function answer(values, order) {
    if (outcome.link === "softmax") {
      const lines = order.map((k) => element("span", "", className(k), " ", data(values[k])));
      return [element("span", "title", outcome.title), element("strong", "says", className(order[0])), element("span", "chances", ...lines)];
    }
    const found = [element("span", "title", outcome.title), element("strong", "", data(values[outcome.positive]))];
    if (outcome.link !== "logit") return found;
    const threshold = 1 - outcome.stakes[outcome.positive] / (outcome.stakes[0] + outcome.stakes[1]);
    const why = `, since the threshold is a probability of ${rounded(threshold, 3)}.`;
    return [...found, element("span", "", "The model says ", element("b", "says", className(order[0])), why)];
  }

  function cautions(cells, highest) {
    const count = (wanted) => cells.filter(wanted).length, of = `of ${cells.length}`;
    const blank = count((cell) => cell.value === null), far = count((cell) => cell.warning);
    const example = form.querySelectorAll(".example").length;
    return [
      far && element("span", "warning", `Unusual values: ${far} ${of}. This prediction may be far off.`),
      highest && element("span", "warning", "This is the most that the model predicts, whatever the values."),
      blank && element("span", "", `Blank values: ${blank} ${of}.${blank === cells.length ? " This prediction says nothing." : ""}`),
      example && element("span", "", `Values still from the example, in italics: ${example} ${of}.`),
    ].filter(Boolean);
  }

  function explanation(shares, typical, [first, second]) {
    const several = outcome.link === "softmax";
    const changes = model.shares.map((share, at) => {
      const change = plus(shares[at], share.typical, -1);
      return { share, change: several ? change[first] - change[second] : change[0] };
    });
    const listed = changes.filter(({ share, change }) => share.part !== "word" || change).slice(0, MOST_SHARES);
    const longest = Math.max(outcome.ratio ? 1 : Number.MIN_VALUE, ...changes.map(({ change }) => Math.abs(change)));
    const rows = listed.map(({ share, change }) => {
      const bar = element("span", change > 0 ? "up" : "down"), speck = Math.abs(change) <= 1e-9 * longest;
      bar.style.width = `${(50 * Math.abs(change)) / longest}%`;
      const text = outcome.ratio ? `× ${rounded(Math.exp(change), 3)}` : `${change < 0 ? "−" : "+"} ${rounded(Math.abs(change), 3)}`;
      return element("li", "", element("bdi", "", share.name), element("span", "bar", bar), data(change, speck ? "typical" : text));
    });
    const lead = several
      ? ["Against a typical row, each feature multiplies the odds of “", className(first), "” to “", className(second), "” by:"]
      : [`A typical row gets ${shown(typical[outcome.positive])}. From there, each feature ${outcome.ratio ? `multiplies the ${outcome.ratio} by` : "adds"}:`];
    const unlisted = changes.filter((one) => one.change && !listed.includes(one)).length;
    return [element("p", "", ...lead), element("ul", "", ...rows), unlisted ? `And ${unlisted} more.` : ""];
  }

  function update() {
    const cells = inputs.map((input, at) => read(input, model.fields[at]));
    const shares = model.shares.map((share) => added(share, cells));
    cells.forEach((cell, at) => {
      const note = inputs[at].nextElementSibling;
      note.textContent = cell.error ?? [cell.note, cell.warning].filter(Boolean).join(" ");
      note.className = cell.error ? "error" : cell.warning ? "warning" : "";
      inputs[at].setAttribute("aria-invalid", Boolean(cell.error));
    });
    const output = form.querySelector("output"), reasons = form.querySelector(".shares");
    const wrong = cells.findIndex((cell) => cell.error);
    if (wrong >= 0) {
      const label = element("bdi", "", inputs[wrong].labels[0].firstChild.textContent);
      output.replaceChildren(element("span", "error", "No prediction. ", label, `: ${cells[wrong].error}`));
      return reasons.replaceChildren();
    }
    const exposure = cells[model.fields.findIndex((field) => field.kind === "exposure")]?.value ?? 1;
    const values = predicted(shares, exposure), order = outcome.classes.length ? ranked(values) : [];
    const highest = outcome.highest && exposure && values[0] === outcome.highest * exposure;
    output.replaceChildren(...answer(values, order), ...cautions(cells, highest));
    const typical = predicted(model.shares.map((share) => share.typical), exposure);
    reasons.replaceChildren(...explanation(shares, typical, order));
  }

  function fill(example) {
    form.reset();
    for (const input of inputs) {
      if (!example) input.value = "";
      input.classList.toggle("example", input.value !== "");
    }
    update();
  }

  // A value that someone has been to is theirs, even where it equals the example's.
  for (const event of ["input", "focusout"]) {
    form.addEventListener(event, ({ target }) => {
      if (event === "focusout" && !target.matches(".example")) return;
      target.classList.remove("example");
      update();
    });
  }
  form.onsubmit = (event) => event.preventDefault();
  form.querySelector("button.clear").onclick = () => fill(false);
  form.querySelector("button.fill").onclick = () => fill(true);
  fill(true);
  form.hidden = false;
}
