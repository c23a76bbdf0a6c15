// Period against DM: a point for each candidate on the page, over the density of all that were scored.

const CLICK_REACH = 12; // pixels
const SMALLEST_DRAG = 5;

/** Logarithmic in `value + offset`. Its ends are given as logarithms. */
function logAxis(title, [low, high], offset) {
  const share = (value) => (Math.log10(Math.max(value, 0) + offset) - low) / (high - low);
  const valueAt = (share) => 10 ** (low + share * (high - low)) - offset;
  const decades = Array.from({ length: 12 }, (_, at) => 10 ** (at - 2));
  const round = offset ? [0, ...decades.filter((tick) => tick > offset)] : decades;
  const inRange = round.filter((tick) => share(tick) >= 0 && share(tick) <= 1);
  const ticks = () => (inRange.length > 1 ? inRange : roundTicks(valueAt(0), valueAt(1), 3));
  return { title, share, valueAt, ticks };
}

class Overview {
  #canvas = byId("overview").querySelector("canvas");
  #periodAxis = logAxis("Period (ms)", page.overview.x_range, 0);
  #dmAxis = logAxis("DM (pc cm⁻³)", page.overview.y_range, 1);
  #backdrop = decodeImage(page.overview.backdrop);
  #frame;
  #view;
  #dragStart;

  constructor({ onPick, onRanges }) {
    const canvas = this.#canvas;
    const pointer = (event) => [event.offsetX, event.offsetY];
    canvas.onpointerdown = (event) => {
      this.#dragStart = pointer(event);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (this.#dragStart) this.#drawBox(this.#dragStart, pointer(event));
      else canvas.title = this.#nearest(pointer(event))?.name ?? "";
    };
    canvas.onpointerup = (event) => {
      const [start, end] = [this.#dragStart, pointer(event)];
      this.#dragStart = undefined;
      if (!start) return;
      const distance = Math.hypot(end[0] - start[0], end[1] - start[1]);
      if (distance > SMALLEST_DRAG) onRanges(this.#ranges(start, end));
      else onPick(this.#nearest(end) ?? this.#view.current);
    };
  }

  draw(shown, current) {
    this.#view = { shown, current };
    const frame = (this.#frame = new Frame(onScreen(this.#canvas), this.#periodAxis, this.#dmAxis));
    frame.image(this.#backdrop, [colour("card"), colour("density")]);
    const placed = shown.filter((candidate) => candidate.period_ms > 0);
    const radius = placed.length > 300 ? 1.7 : 2.5;
    const withLabel = (label) => placed.filter((candidate) => candidate.label === label);
    frame.pen.globalAlpha = 0.6;
    frame.pen.fill(this.#circles(withLabel(undefined), radius, "accent"));
    frame.pen.globalAlpha = 1;
    for (const label of KINDS.toReversed()) {
      frame.pen.fill(this.#circles(withLabel(label), radius + 0.8, label));
    }
    frame.pen.stroke(this.#circles(placed.filter((candidate) => candidate.known), radius + 2.5, "known"));
    if (current?.period_ms > 0) {
      const [x, y] = this.#position(current);
      frame.line([[x, MARGIN.top], [x, frame.bottom]], "muted", { dashes: [2, 3] });
      frame.line([[MARGIN.left, y], [MARGIN.left + frame.width, y]], "muted", { dashes: [2, 3] });
      frame.pen.setLineDash([]);
      frame.pen.lineWidth = 1.5;
      frame.pen.stroke(this.#circles(repeatsOf(current).filter((each) => each !== current), 4, "text"));
      frame.pen.stroke(this.#circles([current], 7, "text"));
    }
  }

  /** An unknown DM is drawn at 0. */
  #position({ period_ms, dm }) {
    return [this.#frame.x(period_ms), this.#frame.y(dm)];
  }

  /** Also sets the pen's colour. */
  #circles(some, radius, colourName) {
    const path = new Path2D();
    for (const [x, y] of some.map((candidate) => this.#position(candidate))) {
      path.moveTo(x + radius, y);
      path.arc(x, y, radius, 0, 2 * Math.PI);
    }
    this.#frame.pen.fillStyle = this.#frame.pen.strokeStyle = colour(colourName);
    return path;
  }

  #nearest([x, y]) {
    let [nearest, reach] = [undefined, CLICK_REACH];
    for (const candidate of this.#view.shown) {
      const [across, down] = this.#position(candidate);
      const distance = Math.hypot(across - x, down - y);
      if (distance < reach) [nearest, reach] = [candidate, distance];
    }
    return nearest;
  }

  #drawBox([x0, y0], [x1, y1]) {
    this.draw(this.#view.shown, this.#view.current);
    this.#frame.line([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]], "text");
  }

  #ranges([x0, y0], [x1, y1]) {
    const { width, height, bottom } = this.#frame;
    const period = (x) => this.#periodAxis.valueAt((x - MARGIN.left) / width);
    const dm = (y) => this.#dmAxis.valueAt((bottom - y) / height);
    return {
      min_period_ms: period(Math.min(x0, x1)),
      max_period_ms: period(Math.max(x0, x1)),
      min_dm: dm(Math.max(y0, y1)),
      max_dm: dm(Math.min(y0, y1)),
    };
  }
}
