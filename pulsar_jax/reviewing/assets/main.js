// The page's state, and what can be done to it.

const BINNINGS = [1, 2, 4];

const labels = new Labels(refilter);
const position = new Position();
const filters = new Filters({ onChange: refilter });
const list = new List({ onPick: select });
const overview = new Overview({ onPick: select, onRanges: (ranges) => filters.setRanges(ranges) });
let binning = BINNINGS[0];

function select(candidate) {
  position.select(candidate);
  draw();
  showPlots();
}

/** In a narrow window the list is beneath the plots, and nothing may be labelled unseen. */
function showPlots() {
  const { top, height } = byId("plots").getBoundingClientRect();
  if (top < 0) scrollTo(0, 0);
  return top + height / 2 >= 0;
}

function refilter({ fromTop = false } = {}) {
  position.relist(filters.listed(), fromTop ? [] : undefined);
  draw();
}

function move(steps) {
  position.move(steps);
  select(position.current);
}

function nextRepeat() {
  const { current } = position;
  if (!current) return;
  const repeats = repeatsOf(current);
  if (repeats.length === 1) return say("It has no repeat on this page");
  select(repeats[(repeats.indexOf(current) + 1) % repeats.length]);
}

function setLabel(label) {
  const { current, finished } = position;
  if (!current || !showPlots()) return;
  if (finished) return say(`#${current.rank} stays ${current.label}. To change it, undo or select it again`);
  const before = current.label;
  labels.set(current, label);
  position.afterLabel(filters.listed(), true);
  const wasLast = position.finished && position.isListed;
  say(labelReport(current, label, before), wasLast && "That was the last in the list");
  draw();
}

function labelReport(candidate, label, before) {
  const report = `#${candidate.rank}: ${label}`;
  if (candidate.label === "disputed") {
    const dissent = candidate.opinions.find((opinion) => isOverruled(opinion, label));
    return `${report}, but ${authorOf(dissent)} says ${dissent.label}`;
  }
  return before && before !== candidate.label ? `${report}, where it was ${before}` : report;
}

function removeLabel() {
  const { current } = position;
  if (!current?.label || !showPlots()) return;
  if (!labels.ownOf(current)) return say(`That label is from ${authorOf(current.opinions[0])}, and stays`);
  labels.set(current, undefined);
  position.afterLabel(filters.listed(), false);
  say(`#${current.rank}: your label is removed`);
  draw();
}

function undo() {
  if (!labels.canUndo) return;
  const subject = labels.undo();
  const name = subject && (subject.rank ? `#${subject.rank}` : fromUtf8(subject.file));
  say(subject ? `${name} is ${subject.label ?? "unlabelled"} again` : "The import is undone");
  position.relist(filters.listed());
  select(subject?.rank ? subject : position.current);
}

function exportLabels() {
  const count = downloadLabels(labels.subjects);
  if (!count) return say("No labels to export yet");
  labels.exported = true;
  const elsewhere = count - candidates.flatMap(({ opinions }) => opinions).length;
  const disputed = labels.disputed.length;
  say(
    `Exported ${plural(count, "label")}${elsewhere ? `, ${counted(elsewhere)} of them not on this page` : ""}`,
    disputed && `${plural(disputed, "disagreement")} will count as unsure until settled`,
  );
}

async function importLabels(sources) {
  const reports = [];
  for (const source of sources) {
    try {
      reports.push(`${source.name}: ${addLabels(await readLabelFile(source))}`);
    } catch (error) {
      if (!(error instanceof FileError || error instanceof DOMException)) throw error;
      reports.push(`${source.name} was not imported: ${error.message}`);
    }
  }
  say(...reports);
  refilter();
}

/** Gives a report. */
function addLabels(named) {
  const fileOf = fileFinder(labels.subjects);
  const pairs = named.map(([name, opinion]) => [fileOf(name), opinion]);
  const added = labels.add(pairs);
  const elsewhere = pairs.filter(([file]) => !candidatesByFile.has(file)).length;
  const kept = elsewhere ? `, ${counted(elsewhere)} not on this page but kept for the export` : "";
  return `${plural(pairs.length, "label")}, ${counted(added)} new${kept}`;
}

function listDisputes() {
  showDisputes(labels.disputed, {
    onOpen(candidate) {
      byId("disputes").close();
      select(candidate);
    },
    onSettle(subject, label) {
      labels.set(subject, label);
      refilter();
      listDisputes();
    },
  });
}

function saveList() {
  if (!position.shown.length) return say("The list is empty");
  downloadList(position.shown);
  say(`Saved a list of ${plural(position.shown.length, "candidate")}`);
}

function saveFigure() {
  if (!position.current?.plots) return say("There are no plots to save");
  downloadFigure(position.current, binning);
  say(`Saved the figure of #${position.current.rank}`);
}

function cycleBinning() {
  binning = BINNINGS[(BINNINGS.indexOf(binning) + 1) % BINNINGS.length];
  draw();
}

function say(...sentences) {
  byId("status").textContent = sentences.filter(Boolean).join(". ");
}

function draw() {
  const { shown, current } = position;
  byId("storage-warning").hidden = labels.stored;
  byId("nothing").hidden = Boolean(current);
  byId("candidate").hidden = !current;
  byId("undo").disabled = !labels.canUndo;
  byId("binning").firstChild.textContent = `Bin ×${binning}`;
  byId("binning").setAttribute("aria-pressed", binning > 1);
  byId("shown").textContent =
    shown.length < candidates.length ? `${shown.length} of ${candidates.length} ✕` : `All ${shown.length}`;
  byId("to-list").textContent = `List of ${counted(shown.length)} ↓`;
  if (document.activeElement !== byId("labeller")) byId("labeller").value = labels.labeller;
  drawProgress(current, labels.disputed.length);
  if (current) {
    showCandidate(current, position.isListed);
    showOpinions(current, labels.ownOf(current));
    drawPlots(current, binning);
  }
  list.draw(shown, current);
  overview.draw(shown, current);
}
