// An opinion is one person's label for one candidate: { label, labeller, note, source }.
// Its source is the name of the file that it came from, if it did.

const LABELS = ["pulsar", "interference", "noise", "unsure"];
const NON_PULSARS = ["interference", "noise", "non-pulsar"];
/** What a candidate can show as its label. */
const KINDS = ["disputed", "pulsar", ...NON_PULSARS, "unsure"];
const DISPUTED_NOTE = new RegExp(`^${page.label_files.disputed_note}`);

/** From the cells of a label file. */
function opinionFromFile([label, labeller, note, source]) {
  const [mark = "", meant = label] = (label === "unsure" && note.match(DISPUTED_NOTE)) || [];
  return { label: meant, labeller: textOfCell(labeller), note: textOfCell(note.slice(mark.length)), source };
}

/** Either side of a disagreement goes as unsure, so that training takes neither and a page restores both. */
function opinionCells({ label, labeller, note }, disputed) {
  if (!disputed || label === "unsure") return [label, textCell(labeller), textCell(note)];
  return ["unsure", textCell(labeller), `[disputed: ${label}] ${textCell(note)}`.replace(/ $/, "")];
}

const authorOf = ({ labeller, source }) => labeller || source || "this browser";
/** An opinion with a name is the same one in whichever file it comes back. */
const idOf = (opinion) => JSON.stringify([authorOf(opinion), opinion.label, opinion.note]);

function describe(opinion) {
  return `${authorOf(opinion)}: ${opinion.label}${opinion.note && ` (${opinion.note})`}`;
}

/** Whether `other` adds nothing to `fuller`. */
function covers(fuller, other) {
  const adds = (field) => other[field] && other[field] !== fuller[field];
  return fuller.label === other.label && !adds("labeller") && !adds("note");
}

function distinct(opinions) {
  return opinions.filter((opinion, at) =>
    opinions.every((other, otherAt) => !covers(other, opinion) || (covers(opinion, other) && at <= otherAt)),
  );
}

/** As in training, unsure contradicts nothing, and interference does not contradict noise. */
function verdictOf(opinions) {
  const labels = opinions.map(({ label }) => label);
  if (labels.includes("pulsar") && labels.some((label) => NON_PULSARS.includes(label))) return "disputed";
  return labels.find((label) => label !== "unsure") ?? labels[0];
}

/** Whether settling a disagreement as `label` goes against an opinion. */
function isOverruled(opinion, label) {
  const side = (each) => (NON_PULSARS.includes(each) ? "non-pulsar" : each);
  return opinion.label !== "unsure" && side(opinion.label) !== side(label);
}
