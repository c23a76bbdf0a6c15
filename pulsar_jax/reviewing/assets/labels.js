// Every label that is known: those that the page was built with, those imported, and those given here.
//
// A subject is any file with labels, shown on this page or not. Its `keys` name its stored records,
// and its `opinions` and `label` follow from those and from what the page was `given`.

class Labels {
  #store = new Store();
  #subjects = new Map([...candidates, ...carried].map((subject) => [subject.file, subject]));
  #history = [];
  exported = true;

  constructor(onChangeElsewhere) {
    this.#load();
    addEventListener("storage", () => {
      this.#load();
      onChangeElsewhere();
    });
  }

  get stored() {
    return this.#store.working;
  }

  get labeller() {
    return this.#store.labeller;
  }

  /** The name also goes on the labels that were given here without one. */
  set labeller(name) {
    this.#store.writeLabeller(name);
    for (const subject of this.subjects) {
      const record = this.#recordOf(subject);
      if (record.label && !record.labeller) this.#save(subject, { ...record, labeller: name });
    }
  }

  /** The page's candidates come first. */
  get subjects() {
    return [...this.#subjects.values()];
  }

  get disputed() {
    return this.subjects.filter(({ label }) => label === "disputed");
  }

  /** The opinion of the person at this browser, if any. */
  ownOf(subject) {
    return subject.opinions.find((opinion) => this.#isOwn(opinion));
  }

  /** Replaces one's own label, and settles a disagreement. An undefined label removes one's own. */
  set(subject, label) {
    const settles = label && subject.label === "disputed";
    const own = subject.opinions.filter((opinion) => this.#isOwn(opinion));
    // One's own change of mind is not worth a note.
    const others = subject.opinions.filter((opinion) => opinion.source || !own.includes(opinion));
    const overruled = settles ? others.filter((opinion) => isOverruled(opinion, label)) : [];
    const notes = [
      ...own.filter((each) => !overruled.includes(each)).map(({ note }) => note),
      ...overruled.map((each) => `overrules ${describe(each)}`),
    ];
    this.#say(subject, label, [...new Set(notes.filter(Boolean))].join("; "), [...own, ...overruled]);
  }

  /** A note needs a label to be exported with, so by itself it says unsure. */
  setNote(subject, note) {
    const own = this.ownOf(subject);
    if (note === (own?.note ?? "")) return;
    this.#say(subject, own?.label ?? "unsure", note, own ? [own] : []);
  }

  /** Takes [file, opinion] pairs, and gives how many were new. */
  add(pairs) {
    const undoing = [];
    let added = 0;
    for (const [file, opinion] of pairs) {
      const subject = this.#subjectAt(file);
      const record = this.#recordOf(subject);
      const isNew = distinct([...subject.opinions, opinion]).includes(opinion);
      // Without a name, it cannot be known for the one that was overruled.
      const wasOverruled = opinion.labeller && record.retired.includes(idOf(opinion));
      if (!isNew || wasOverruled) continue;
      const retired = record.retired.filter((id) => id !== idOf(opinion));
      undoing.push(...this.#save(subject, { ...record, retired, others: [...record.others, opinion] }));
      added++;
    }
    if (added) this.#history.push({ undoing });
    return added;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  /** Gives the subject whose label went back, or nothing for an import. */
  undo() {
    const { subject, undoing } = this.#history.pop();
    for (const [key, record] of undoing.toReversed()) this.#store.write(key, record);
    this.exported = false;
    this.#resolve();
    return subject;
  }

  #isOwn({ labeller, source }) {
    return labeller === this.labeller || !(labeller || source);
  }

  #say(subject, label, note, replaced) {
    const record = this.#recordOf(subject);
    const gone = this.#allOpinions(subject, record).filter((each) => replaced.some((one) => covers(one, each)));
    const retired = [...new Set([...record.retired, ...gone.map(idOf)])];
    // Whoever used this browser before keeps their label.
    const others = [...ownOpinionIn(record), ...record.others].filter((each) => !retired.includes(idOf(each)));
    const said = label ? { label, labeller: this.labeller, note } : { label: undefined };
    const revived = ownOpinionIn(said).map(idOf);
    const changes = { ...said, others, retired: retired.filter((id) => !revived.includes(id)) };
    const undoing = this.#save(subject, { ...record, ...changes });
    this.#history.push({ subject, undoing });
  }

  /** Gives the [key, record] pairs that would undo it. */
  #save(subject, record) {
    const [key, ...merged] = subject.keys;
    const undoing = subject.keys.map((each) => [each, this.#store.records.get(each)]);
    this.#store.write(key, record);
    merged.forEach((each) => this.#store.write(each, undefined));
    this.exported = false;
    for (const copy of candidatesByKey.get(key) ?? [subject]) this.#judge(copy);
    return undoing;
  }

  /** All of a subject's records as one. */
  #recordOf(subject) {
    const [first, ...rest] = subject.keys.map((key) => this.#store.records.get(key));
    const more = rest.filter(Boolean);
    const listed = (field) => [first, ...more].flatMap((record) => record?.[field] ?? []);
    const others = [...listed("others"), ...more.flatMap(ownOpinionIn)];
    return { ...(first ?? originOf(subject)), others, retired: listed("retired") };
  }

  #allOpinions(subject, record) {
    const others = [...record.others, ...subject.given.map(opinionFromFile)];
    return [...ownOpinionIn(record), ...others.filter((each) => !record.retired.includes(idOf(each)))];
  }

  #judge(subject) {
    subject.opinions = distinct(this.#allOpinions(subject, this.#recordOf(subject)));
    subject.label = verdictOf(subject.opinions);
  }

  #subjectAt(file) {
    if (!this.#subjects.has(file)) {
      this.#subjects.set(file, { file, given: [], keys: [pathKey(file)], opinions: [] });
    }
    return this.#subjects.get(file);
  }

  #load() {
    this.#store.load();
    this.#resolve();
  }

  #resolve() {
    const found = grouped(recordsByFile(this.#store.records), ([, file]) => file);
    for (const file of found.keys()) this.#subjectAt(file);
    for (const subject of this.subjects) {
      const keys = found.get(subject.file)?.map(([key]) => key) ?? [];
      // A key that came from the file's content outlasts one that came from its path.
      const ownKey = subject.key ?? pathKey(subject.file);
      subject.keys = [...new Set(subject.plots ? [ownKey, ...keys] : [...keys, ownKey])];
      this.#judge(subject);
    }
  }
}

const pathKey = (file) => `${page.survey} ${page.spelling} ${file}`;
const ownOpinionIn = ({ label, labeller = "", note = "" }) => (label ? [{ label, labeller, note }] : []);
