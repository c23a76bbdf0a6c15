// The browser's storage, and which of its records belong to this survey.
//
// Each candidate has a record to itself, so two tabs cannot overwrite each other's work. It holds:
//   label, labeller, note   what was said in this browser
//   others                  the opinions that were imported
//   retired                 the ids of opinions that were replaced or overruled
//   cell, loose_key         the file's path, as a percent-encoded CSV cell, and its name, period and DM
//   survey, spelling        which scores that path came from
//   by_path                 whether its key was made without the file's content
// Release 0.1.0 stored only label, cell, loose_key and survey.

const RECORD_PREFIX = "pulsar-jax label ";
const LABELLER_KEY = "pulsar-jax labeller";

class Store {
  records = new Map();
  labeller = "";
  working = true;

  load() {
    if (!this.working) return; // what is in memory is then the only copy
    this.#withStorage((storage) => {
      const stored = Object.entries(storage).filter(([name]) => name.startsWith(RECORD_PREFIX));
      const parsed = ([name, text]) => [name.slice(RECORD_PREFIX.length), JSON.parse(text)];
      this.records = new Map(stored.map(parsed));
      this.labeller = storage.getItem(LABELLER_KEY) ?? "";
    });
  }

  /** An undefined record removes it. */
  write(key, record) {
    if (record) this.records.set(key, record);
    else this.records.delete(key);
    this.#withStorage((storage) => {
      if (record) storage.setItem(RECORD_PREFIX + key, JSON.stringify(record));
      else storage.removeItem(RECORD_PREFIX + key);
    });
  }

  writeLabeller(name) {
    this.labeller = name;
    this.#withStorage((storage) => storage.setItem(LABELLER_KEY, name));
  }

  /** Storage may be full, or forbidden. */
  #withStorage(use) {
    try {
      use(localStorage);
    } catch {
      this.working = false;
    }
  }
}

const fileOfRecord = ({ cell }) => unquoted(percentDecoded(cell)).replace(/^\.\//, "");

/** Where a new record says that it came from. */
function originOf({ file, loose_key, plots }) {
  const escaped = (character) => `%${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const cell = quoted(pathCell(file)).replace(/[^\w./-]/g, escaped);
  return { cell, loose_key, survey: page.survey, spelling: page.spelling, by_path: !plots };
}

const candidatesByKey = grouped(candidates, ({ key }) => key);
const candidatesByFile = new Map(candidates.map((candidate) => [candidate.file, candidate]));
const withoutPlots = [...candidates, ...carried].filter(({ plots }) => !plots);
const unreadByLooseKey = grouped(withoutPlots, ({ loose_key }) => loose_key);

/** [key, today's file] for each of this survey's records whose key is not on the page. */
function recordsByFile(records) {
  const origins = grouped(records, ([, { survey, spelling }]) => `${survey} ${spelling}`);
  return [...origins.values()].flatMap(recordsOfOneOrigin);
}

/** A survey that has grown or moved is known by the candidates that its records share with this page. */
function recordsOfOneOrigin(records) {
  const moves = records.flatMap(([key, record]) =>
    sameCandidates(key, record).map(({ file }) => moveBetween(fileOfRecord(record), file)),
  );
  const { from, to } = commonest(moves) ?? { from: "", to: "" };
  const moved = (file) => (file.startsWith(from) ? to + file.slice(from.length) : file);
  const placed = records
    .filter(([key]) => !candidatesByKey.has(key))
    .map(([key, record]) => ({ key, record, file: moved(fileOfRecord(record)) }));
  // The file at that path was folded again, or is another survey's.
  const fitting = placed.filter(({ record, file }) => record.by_path || !candidatesByFile.get(file)?.plots);
  const misfits = placed.length - fitting.length;
  if (records[0][1].survey !== page.survey && moves.length <= misfits) return [];
  return fitting.map(({ key, file }) => [key, file]);
}

/** The page does not know the content of a file that it has not read, so there it takes more evidence. */
function sameCandidates(key, record) {
  if (candidatesByKey.has(key)) return candidatesByKey.get(key);
  const namesakes = (record.loose_key && unreadByLooseKey.get(record.loose_key)) || [];
  const agrees = ({ given }) =>
    record.survey === page.survey || given.some(([label]) => label === record.label);
  return namesakes.length === 1 ? namesakes.filter(agrees) : [];
}

/** The directories that differ at the start of two paths. */
function moveBetween(oldFile, newFile) {
  const [oldParts, newParts] = [oldFile.split("/"), newFile.split("/")];
  while (oldParts.length && oldParts.at(-1) === newParts.at(-1)) {
    oldParts.pop();
    newParts.pop();
  }
  const start = (parts) => parts.map((part) => `${part}/`).join("");
  return { from: start(oldParts), to: start(newParts) };
}

/** Of equally common moves, the one that changes least. */
function commonest(moves) {
  const size = ([{ from, to }]) => from.length + to.length;
  const alike = [...grouped(moves, (move) => JSON.stringify(move)).values()];
  return alike.sort((first, second) => second.length - first.length || size(first) - size(second))[0]?.[0];
}
