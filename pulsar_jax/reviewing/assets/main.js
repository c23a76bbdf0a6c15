// The page's state, and the keys and buttons that change it.

const BINNINGS = [1, 2, 4];

const labels = new Labels(refilter);
const labelOf = (candidate) => labels.of(candidate);
const filters = new Filters({ labelOf, onChange: refilter });
const list = new List({ labelOf, onPick: select });
const overview = new Overview({
  labelOf,
  onPick: select,
  onRanges(ranges) {
    filters.setRanges(ranges);
    refilter();
  },
});

let shown = candidates;
let current = candidates.find((candidate) => !labelOf(candidate)) ?? candidates[0];
let binning = BINNINGS[0];

function select(candidate) {
  current = candidate;
  draw();
}

function refilter({ fromTop = false, wanted = current } = {}) {
  shown = filters.passing(filters.sorted());
  select(!fromTop && shown.includes(wanted) ? wanted : shown[0]);
}

/** Clears the filters if they hide it. */
function reveal(candidate) {
  if (!filters.passing([candidate]).length) filters.clear();
  refilter({ wanted: candidate });
}

function move(steps) {
  select(shown[clamp(shown.indexOf(current) + steps, 0, shown.length - 1)]);
}

function nextRepeat() {
  if (!current) return;
  const repeats = repeatsOf(current);
  reveal(repeats[(repeats.indexOf(current) + 1) % repeats.length]);
}

function setLabel(label) {
  if (!current || (!label && !labelOf(current))) return;
  const at = shown.indexOf(current);
  labels.set(current, label);
  const isLast = label && at === shown.length - 1;
  say(isLast ? "That was the last in the list" : `#${current.rank}: ${label ?? "label removed"}`);
  // Filtering by label may now hide it, and then a neighbour takes its place.
  const choices = label ? [shown[at + 1], current, shown[at - 1]] : [current, shown[at + 1], shown[at - 1]];
  refilter({ wanted: filters.passing(choices.filter(Boolean))[0] });
}

function undo() {
  if (!labels.canUndo) return;
  const candidate = labels.undo();
  say(`#${candidate.rank} is ${labelOf(candidate) ?? "unlabelled"} again`);
  reveal(candidate);
}

function exportLabels() {
  const count = labels.rows.length;
  if (!count) return say("No labels to export yet");
  labels.download();
  const earlier = count - candidates.filter(labelOf).length;
  say(`Exported ${counted(count)}${earlier ? `, ${counted(earlier)} from other pages` : ""}`);
}

function cycleBinning() {
  binning = BINNINGS[(BINNINGS.indexOf(binning) + 1) % BINNINGS.length];
  draw();
}

function say(text) {
  byId("status").textContent = byId("status").title = text;
}

function draw() {
  list.draw(shown, current);
  byId("storage-warning").hidden = labels.stored;
  byId("nothing").hidden = Boolean(current);
  byId("candidate").hidden = !current;
  byId("undo").disabled = !labels.canUndo;
  byId("binning").firstChild.textContent = `Bin ×${binning}`;
  byId("binning").setAttribute("aria-pressed", binning > 1);
  byId("shown").textContent =
    shown.length < candidates.length ? `${shown.length} of ${candidates.length} ✕` : `All ${shown.length}`;
  drawProgress();
  if (current) {
    showCandidate(current, labelOf(current));
    drawPlots(current, binning);
  }
  overview.draw(shown, current);
}

function drawProgress() {
  const given = candidates.map(labelOf).filter(Boolean);
  byId("progress-text").textContent = `${counted(given.length)} of ${counted(candidates.length)} labelled`;
  LABELS.forEach((label, at) => {
    const count = given.filter((each) => each === label).length;
    const button = byId("verdicts").children[at];
    button.lastElementChild.textContent = count;
    button.setAttribute("aria-pressed", Boolean(current) && labelOf(current) === label);
    byId("progress-bar").children[at].style.width = `${(100 * count) / candidates.length}%`;
  });
}

function describeSource() {
  const { files, pick, total, unshown } = page;
  const source = files.length > 1 ? `${files[0]} and ${files.length - 1} more` : files[0];
  const count = counted(candidates.length);
  const choice = pick === "best" ? `The best ${count}` : `The ${count} most worth labelling,`;
  document.title = `${source} · Candidate review`;
  byId("source").textContent = `${choice} of ${counted(total)} in ${source}`;
  byId("show-unshown").hidden = !unshown.count;
  byId("show-unshown").textContent = `${counted(unshown.count)} not scored or not read`;
  const more = unshown.count - unshown.first.length;
  const lines = more ? [...unshown.first, `and ${counted(more)} more`] : unshown.first;
  byId("unshown").querySelector("ul").append(...lines.map((line) => element("li", {}, line)));
}

const MOVES = {
  arrowdown: 1, arrowright: 1, j: 1, pagedown: 10, end: Infinity,
  arrowup: -1, arrowleft: -1, k: -1, pageup: -10, home: -Infinity,
};
const ACTIONS = {
  0: () => setLabel(undefined),
  delete: () => setLabel(undefined),
  backspace: () => setLabel(undefined),
  z: undo,
  r: nextRepeat,
  b: cycleBinning,
  e: exportLabels,
  "/": () => filters.focusSearch(),
  "?": () => byId("help").showModal(),
};

LABELS.forEach((label, at) => {
  const button = element("button", { "data-label": label }, element("kbd", {}, at + 1), capitalised(label));
  button.append(element("span", {}));
  button.onclick = ACTIONS[at + 1] = ACTIONS[label[0]] = () => setLabel(label);
  byId("verdicts").append(button);
  byId("progress-bar").append(element("span", { "data-label": label }));
});

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, select")) {
    if (key === "enter" || key === "escape") event.target.blur();
    return;
  }
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  if (key in MOVES) move(MOVES[key]);
  else if (!(key in ACTIONS)) return;
  else if (!event.repeat) ACTIONS[key](); // a key held too long must not label what was never seen
  event.preventDefault();
});

addEventListener("beforeunload", (event) => {
  if (!labels.stored && !labels.exported) event.preventDefault();
});
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
byId("binning").onclick = cycleBinning;
byId("undo").onclick = undo;
byId("export").onclick = exportLabels;
byId("show-help").onclick = ACTIONS["?"];
byId("show-unshown").onclick = () => byId("unshown").showModal();
byId("badges").onclick = (event) => event.target.matches(".repeat") && nextRepeat();

describeSource();
draw();
