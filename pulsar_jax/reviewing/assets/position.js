// Which candidates are listed, and which one is in view.

class Position {
  shown = candidates;
  current;
  /** Set when a label could not move on to something new, so that a key too many changes nothing. */
  finished = false;
  /** The last candidate in view that was in the list. A repeat may be outside the filters. */
  #place;

  get isListed() {
    return this.shown.includes(this.current);
  }

  select(candidate) {
    this.current = candidate;
    this.finished = false;
    if (this.isListed) this.#place = candidate;
  }

  /** Keeps the first of `wanted` that is in the new list in view. */
  relist(shown, wanted = [this.current]) {
    this.shown = shown;
    const next = wanted.find((candidate) => shown.includes(candidate)) ?? shown[0];
    if (next !== this.current) this.select(next);
  }

  move(steps) {
    const { shown } = this;
    this.select(shown[clamp(shown.indexOf(this.#place) + steps, 0, shown.length - 1)]);
  }

  /** Filtering by label may now hide the current one, and then a neighbour takes its place. */
  afterLabel(shown, movesOn) {
    if (!this.isListed) {
      this.shown = shown;
      this.finished = movesOn;
      return;
    }
    const at = this.shown.indexOf(this.current);
    const [before, current, after] = [at - 1, at, at + 1].map((each) => this.shown[each]);
    this.relist(shown, movesOn ? [after, current, before] : [current, after, before]);
    this.finished = movesOn && !after && Boolean(this.current?.label);
  }
}
