// Labels: kept in the browser, undone, and exported.

const LABELS = ["pulsar", "interference", "noise", "unsure"];
const STORAGE_PREFIX = "pulsar-jax label ";

/**
 * Each label is stored by itself under its candidate's key. So a rebuilt page finds it again,
 * and two tabs cannot overwrite each other's work.
 */
class Labels {
  #records = new Map();
  #history = [];
  #onPage = new Set(candidates.map((candidate) => candidate.key));
  stored = true;
  exported = true;

  constructor(onChangeElsewhere) {
    this.#load();
    addEventListener("storage", () => {
      this.#load();
      onChangeElsewhere();
    });
  }

  of(candidate) {
    return this.#records.get(candidate.key)?.label;
  }

  /** An undefined label removes it. */
  set(candidate, label) {
    this.#history.push({ candidate, label: this.of(candidate) });
    this.#save(candidate, label);
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  /** Gives the candidate whose label went back. */
  undo() {
    const { candidate, label } = this.#history.pop();
    this.#save(candidate, label);
    return candidate;
  }

  /** [CSV cell, label] for this page's labels, and then for those from other pages of the same survey. */
  get rows() {
    const here = candidates.filter((each) => this.of(each)).map((each) => [each.cell, this.of(each)]);
    const elsewhere = [...this.#records].filter(([key]) => !this.#onPage.has(key));
    // A file that was folded again has a new key, and its old label must not contradict the new.
    const cells = new Set(candidates.map((each) => each.cell));
    const others = new Map(elsewhere.map(([, { cell, label }]) => [cell, label]));
    return [...here, ...[...others].filter(([cell]) => !cells.has(cell))];
  }

  download() {
    const text = ["path,label", ...this.rows.map((row) => row.join(","))].join("\n") + "\n";
    const decoded = text.replace(/%(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
    const bytes = Uint8Array.from(decoded, (character) => character.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([bytes], { type: "text/csv" }));
    element("a", { href, download: "labels.csv" }).click();
    this.exported = true;
  }

  #save({ key, loose_key, cell }, label) {
    const record = { label, cell, loose_key, survey: page.survey };
    if (label) this.#records.set(key, record);
    else this.#records.delete(key);
    this.exported = false;
    this.#withStorage((storage) => {
      if (label) storage.setItem(STORAGE_PREFIX + key, JSON.stringify(record));
      else storage.removeItem(STORAGE_PREFIX + key);
    });
  }

  #load() {
    if (!this.stored) return; // what is in memory is then the only copy
    this.#withStorage((storage) => {
      this.#records = new Map(
        Object.entries(storage)
          .filter(([name]) => name.startsWith(STORAGE_PREFIX))
          .map(([name, text]) => [name.slice(STORAGE_PREFIX.length), JSON.parse(text)])
          .filter(([key, record]) => this.#onPage.has(key) || record.survey === page.survey),
      );
    });
    this.#findKeysOfUnreadFiles();
  }

  /** A key comes from the file's content, so one that has gone takes the key of the label that fits it. */
  #findKeysOfUnreadFiles() {
    for (const candidate of candidates.filter((each) => !each.plots && !this.of(each))) {
      const fits = ([key, { cell, loose_key }]) =>
        !this.#onPage.has(key) && (cell === candidate.cell || loose_key === candidate.loose_key);
      const found = [...this.#records].filter(fits);
      if (found.length !== 1) continue;
      candidate.key = found[0][0];
      this.#onPage.add(candidate.key);
    }
  }

  /** Storage may be full, or forbidden. */
  #withStorage(use) {
    try {
      use(localStorage);
    } catch {
      this.stored = false;
    }
  }
}
