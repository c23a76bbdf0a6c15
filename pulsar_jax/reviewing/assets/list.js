// The list of candidates. Only the rows in sight exist, so its length costs nothing.

const ROW_HEIGHT = 28; // as .row in the style sheet
const SPARE_ROWS = 4;
const ROWS_AHEAD = 3;

const knownMark = (known) => (isFirm(known) ? "PSR" : "PSR?");

class List {
  #scroller = byId("list");
  #rows = this.#scroller.firstElementChild;
  #shown = [];
  #current;

  constructor({ onPick }) {
    this.#scroller.onscroll = () => this.#drawRows();
    this.#rows.onclick = (event) => {
      const row = event.target.closest(".row");
      if (row) onPick(candidates[row.dataset.rank - 1]);
    };
  }

  draw(shown, current) {
    const moved = current !== this.#current || shown !== this.#shown;
    [this.#shown, this.#current] = [shown, current];
    this.#rows.style.height = `${shown.length * ROW_HEIGHT}px`;
    if (moved && shown.includes(current)) {
      const { scrollTop, clientHeight } = this.#scroller;
      const top = shown.indexOf(current) * ROW_HEIGHT;
      this.#scroller.scrollTop = clamp(scrollTop, top + (1 + ROWS_AHEAD) * ROW_HEIGHT - clientHeight, top);
    }
    this.#drawRows();
  }

  #drawRows() {
    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    this.#rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.#rows.replaceChildren(...this.#shown.slice(first, end).map((candidate) => this.#row(candidate)));
  }

  #row(candidate) {
    const { rank, name, path, known, problem, period_ms, dm, snr, score, detections, label } = candidate;
    const badges = [
      problem && element("span", { class: "badge warning", title: problem }, "!"),
      known && element("span", { class: "badge known", title: knownText(known) }, knownMark(known)),
      detections > 1 && element("span", { class: "badge repeat", title: "Detections" }, `×${detections}`),
    ].filter(Boolean);
    const stem = name.replace(/(?<=.)\.[a-z]+(\.gz)?$/i, "");
    const dmText = fixed(dm, dm < 1000 ? 1 : 0);
    const numbers = [significant(period_ms, 5), dmText, significant(snr, 3), fixed(score, 3)];
    return element(
      "div",
      {
        class: "row",
        role: "option",
        title: label ? `${path}: ${label}` : path,
        "aria-selected": candidate === this.#current,
        "data-rank": rank,
        "data-label": label,
      },
      element("span", {}, rank),
      element("span", { class: "name" }, element("span", {}, element("bdi", {}, stem)), ...badges),
      ...numbers.map((text) => element("span", {}, text)),
    );
  }
}
