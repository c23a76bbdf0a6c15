// Which candidates are listed, and in what order. The page's address keeps both over a reload.

const HIGHEST_FIRST = ["snr", "logit"];
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

const KNOWN_TESTS = {
  known: ({ known }) => Boolean(known),
  unknown: ({ known, checked }) => checked && !known,
  unchecked: ({ known, checked }) => !checked && !known,
};
const REPEAT_TESTS = {
  best: (candidate) => repeatsOf(candidate)[0] === candidate,
  repeated: ({ repeated }) => repeated,
  single: ({ repeated }) => !repeated,
};

class Filters {
  #form = byId("filters");
  #headings = [...byId("columns").children];
  #sort = { column: "rank", order: 1 };
  #onChange;

  constructor({ onChange }) {
    this.#onChange = onChange;
    const form = this.#form;
    this.#offerWhatIsKnown();
    this.#readAddress();
    form.oninput = (event) => {
      if (event.target.matches("select")) event.target.blur(); // so that the keys label again
      this.#changed();
    };
    form.onreset = () => setTimeout(() => this.#changed()); // the fields are cleared after this event
    form.onsubmit = (event) => event.preventDefault();
    for (const heading of this.#headings) heading.onclick = () => this.#sortBy(heading.dataset.sort);
    addEventListener("hashchange", () => {
      this.#readAddress();
      onChange();
    });
  }

  focusSearch() {
    this.#form.text.focus();
    this.#form.text.select();
  }

  setRanges(ranges) {
    for (const [name, value] of Object.entries(ranges)) this.#form[name].value = significant(value, 4);
    this.#changed();
  }

  /** Those that pass, in order. Unknown values come last, whichever the direction. */
  listed() {
    const { column, order } = this.#sort;
    const compare = column === "path" ? compareNames : (first, second) => first - second;
    const tests = this.#tests();
    return candidates
      .filter((candidate) => tests.every((test) => test(candidate)))
      .sort(
        ({ [column]: first }, { [column]: second }) =>
          (first === null) - (second === null) || order * compare(first, second),
      );
  }

  #tests() {
    const wanted = Object.fromEntries(new FormData(this.#form));
    return [
      searchTest(wanted.text),
      wanted.label && (({ label = "none" }) => label === wanted.label),
      KNOWN_TESTS[wanted.known],
      REPEAT_TESTS[wanted.repeats],
      ...Object.entries(wanted).map(([name, limit]) => rangeTest(name, limit)),
    ].filter(Boolean);
  }

  /** Without a catalogue, nothing can be called not known. */
  #offerWhatIsKnown() {
    const { label, known, repeats } = this.#form;
    label.append(...KINDS.map((kind) => new Option(capitalised(kind), kind)));
    if (candidates.some(KNOWN_TESTS.unchecked)) known.append(new Option("Not checked", "unchecked"));
    if (candidates.every(KNOWN_TESTS.unchecked)) {
      known.replaceChildren(new Option("No catalogue", ""));
      known.disabled = true;
      byId("no-catalogue").hidden = false;
    }
    if (!page.has_periods) repeats.querySelector("[value=single]").text = "Once on this page";
  }

  #sortBy(column) {
    const natural = HIGHEST_FIRST.includes(column) ? -1 : 1;
    this.#sort = { column, order: column === this.#sort.column ? -this.#sort.order : natural };
    this.#markHeadings();
    this.#changed({ fromTop: true });
  }

  #markHeadings() {
    for (const { dataset } of this.#headings) {
      if (dataset.sort === this.#sort.column) dataset.order = this.#sort.order;
      else delete dataset.order;
    }
  }

  #changed(options) {
    const filled = [...new FormData(this.#form)].filter(([, value]) => value);
    const { column, order } = this.#sort;
    const sorted = column === "rank" && order === 1 ? [] : [["sort", column], ["order", order]];
    this.#onChange(options);
    history.replaceState(null, "", `#${new URLSearchParams([...filled, ...sorted])}`);
  }

  #readAddress() {
    const wanted = new URLSearchParams(location.hash.slice(1));
    for (const field of this.#form.querySelectorAll("[name]")) {
      field.value = wanted.get(field.name) ?? "";
      if (field.selectedIndex === -1) field.value = ""; // a rebuilt page may lack that choice
    }
    const heading = this.#headings.find(({ dataset }) => dataset.sort === wanted.get("sort"));
    this.#sort = { column: heading?.dataset.sort ?? "rank", order: wanted.get("order") === "-1" ? -1 : 1 };
    this.#markHeadings();
  }
}

/** A pulsar's name may be pasted from a paper, with PSR before it and a true minus sign. */
function searchTest(typed) {
  const text = typed.trim().toLowerCase();
  if (!text) return undefined;
  const name = text
    .replace(/^psr[\s_]*(?=[jb]?\s*\d)/, "")
    .replace(/[\u2010-\u2015−]/g, "-")
    .replace(/\s/g, "");
  const holds = (whole, part) => whole.toLowerCase().includes(part);
  // A B name that was worked out from the J name stops at the degree, where a few real ones go on.
  const shortName = name.replace(/^(b\d{4}[+-]\d\d)\d/, "$1");
  return ({ path, known, opinions }) =>
    [path, ...opinions.flatMap(({ labeller, note }) => [labeller, note])].some(
      (each) => holds(each, text) || holds(each, name),
    ) ||
    (known && [known.pulsar, ...known.aliases].some((each) => holds(each, known.b_name ? name : shortName)));
}

/** For a filled field named like min_dm. An unknown value lies in no range. */
function rangeTest(name, limit) {
  const [, end, column] = name.match(/^(min|max)_(.+)/) ?? [];
  if (!column || limit === "") return undefined;
  return ({ [column]: value }) => value !== null && (end === "min" ? value >= limit : value <= limit);
}
