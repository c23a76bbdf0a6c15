// Which candidates are listed, and in what order.

const HIGHEST_FIRST = ["snr", "logit"];
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

class Filters {
  #form = byId("filters");
  #headings = [...byId("columns").children];
  #sort = { column: "rank", order: 1 };

  constructor({ labelOf, onChange }) {
    this.labelOf = labelOf;
    const form = this.#form;
    form.label.append(...LABELS.map((label) => new Option(capitalised(label), label)));
    form.oninput = (event) => {
      if (event.target.matches("select")) event.target.blur(); // so that the keys label again
      onChange();
    };
    form.onreset = () => setTimeout(onChange); // the fields are cleared after this event
    form.onsubmit = (event) => event.preventDefault();
    for (const heading of this.#headings) {
      heading.onclick = () => {
        this.#sortBy(heading.dataset.sort);
        onChange({ fromTop: true });
      };
    }
    this.#markHeadings();
  }

  focusSearch() {
    this.#form.text.select();
  }

  clear() {
    this.#form.reset();
  }

  setRanges(ranges) {
    for (const [name, value] of Object.entries(ranges)) this.#form[name].value = significant(value, 4);
  }

  /** All the candidates in order. Unknown values come last, whichever the direction. */
  sorted() {
    const { column, order } = this.#sort;
    const compare = column === "path" ? compareNames : (first, second) => first - second;
    return candidates.toSorted(
      ({ [column]: first }, { [column]: second }) =>
        (first === null) - (second === null) || order * compare(first, second),
    );
  }

  passing(some) {
    const wanted = Object.fromEntries(new FormData(this.#form));
    const text = wanted.text.trim().toLowerCase();
    const tests = [
      text && (({ path, known }) => `${path}\n${known?.pulsar ?? ""}`.toLowerCase().includes(text)),
      wanted.label && ((each) => (this.labelOf(each) ?? "none") === wanted.label),
      wanted.known && ((each) => Boolean(each.known) === (wanted.known === "known")),
      {
        best: (each) => repeatsOf(each)[0] === each,
        repeated: (each) => repeatsOf(each).length > 1,
        single: (each) => repeatsOf(each).length === 1,
      }[wanted.repeats],
      ...Object.entries(wanted).map(([name, limit]) => rangeTest(name, limit)),
    ].filter(Boolean);
    return some.filter((candidate) => tests.every((test) => test(candidate)));
  }

  #sortBy(column) {
    const natural = HIGHEST_FIRST.includes(column) ? -1 : 1;
    this.#sort = { column, order: column === this.#sort.column ? -this.#sort.order : natural };
    this.#markHeadings();
  }

  #markHeadings() {
    for (const { dataset } of this.#headings) {
      if (dataset.sort === this.#sort.column) dataset.order = this.#sort.order;
      else delete dataset.order;
    }
  }
}

/** For a filled field named like min_dm. An unknown value lies in no range. */
function rangeTest(name, limit) {
  const [, end, column] = name.match(/^(min|max)_(.+)/) ?? [];
  if (!column || limit === "") return undefined;
  return ({ [column]: value }) => value !== null && (end === "min" ? value >= limit : value <= limit);
}
