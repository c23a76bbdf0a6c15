// The keys and buttons, and the page's start.

const MOVES = {
  arrowdown: 1, arrowright: 1, j: 1, pagedown: 10, end: Infinity,
  arrowup: -1, arrowleft: -1, k: -1, pageup: -10, home: -Infinity,
};
const ACTIONS = {
  0: removeLabel,
  delete: removeLabel,
  backspace: removeLabel,
  z: undo,
  r: nextRepeat,
  b: cycleBinning,
  c: () => byId("note").focus(),
  e: exportLabels,
  f: saveFigure,
  l: saveList,
  "/": () => filters.focusSearch(),
  "?": () => byId("help").showModal(),
};
const BUTTONS = {
  binning: cycleBinning,
  undo,
  export: exportLabels,
  import: () => byId("import-file").click(),
  "save-figure": saveFigure,
  "save-list": saveList,
  "to-list": () => byId("list").scrollIntoView(),
  "show-help": ACTIONS["?"],
  "show-unread": () => byId("unread").showModal(),
  "show-disputes"() {
    byId("disputes").showModal();
    listDisputes();
  },
  badges: (event) => event.target.matches("button") && nextRepeat(),
};

for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;

LABELS.forEach((label, at) => {
  const button = element("button", { "data-label": label }, element("kbd", {}, at + 1), capitalised(label));
  button.append(element("span", {}));
  button.onclick = ACTIONS[at + 1] = ACTIONS[label[0]] = () => setLabel(label);
  byId("verdicts").append(button);
});

function onKey(event) {
  const key = event.key.toLowerCase();
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, select")) {
    if (key === "enter" || key === "escape") event.target.blur();
    return;
  }
  // A key held too long must not label what was never seen.
  if (event.repeat && key === "enter") event.preventDefault();
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  if (key in MOVES) move(MOVES[key]);
  else if (!(key in ACTIONS)) return;
  else if (!event.repeat) ACTIONS[key]();
  event.preventDefault();
}

/** Neither the second half of a double click, nor Space after a click, may label the next candidate. */
function guardClick(event) {
  const button = event.target.closest("button");
  if (!button || !event.detail) return;
  button.blur();
  if (event.detail > 1 && button.matches("[data-label]")) event.stopPropagation();
}

/** A note is saved to the candidate that it was begun for, however the field is left. */
function wireNote() {
  const field = byId("note");
  let subject;
  const save = () => labels.setNote(subject, field.value.trim());
  field.onfocus = () => (subject = position.current);
  field.onchange = () => {
    save();
    position.finished = false;
    // Drawing now would replace the row that a click has come down on.
    if (!document.querySelector("#list:hover")) draw();
  };
  addEventListener("beforeunload", () => document.activeElement === field && save());
}

function wireImport() {
  const picker = byId("import-file");
  picker.onchange = async () => {
    await importLabels([...picker.files]);
    picker.value = ""; // so that the same name can be chosen again
  };
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    importLabels([...event.dataTransfer.files]);
  });
}

wireNote();
wireImport();
byId("labeller").onchange = ({ target }) => (labels.labeller = target.value.trim());
addEventListener("keydown", onKey);
addEventListener("click", guardClick, { capture: true });
addEventListener("beforeunload", (event) => {
  if (!labels.stored && !labels.exported) event.preventDefault();
});
// The plots' room changes with the window, and with the length of a message or a note.
new ResizeObserver(() => position.current && drawPlots(position.current, binning)).observe(byId("plots"));
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;

describeSource();
const listed = filters.listed();
position.relist(listed, [listed.find(({ label }) => !label)]);
draw();
