// Axes, lines and images on a canvas, in the style sheet's colours.

const MARGIN = { left: 62, right: 18, top: 10, bottom: 40 };
const SHADES = page.encoding.shades;

const rootStyle = getComputedStyle(document.documentElement);
const colour = (name) => rootStyle.getPropertyValue(`--${name}`).trim();
const TYPEFACE = getComputedStyle(document.body).fontFamily;

/** Round values from `low` to `high`, about `wanted` of them. */
function roundTicks(low, high, wanted) {
  const rough = (high - low) / Math.max(wanted, 3);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= 0.75 * rough);
  const first = Math.ceil(low / step - 1e-6);
  const count = Math.floor(high / step + 1e-6) - first + 1;
  return Array.from({ length: count }, (_, index) => (first + index) * step);
}

/** An axis has a title, `ticks(wanted)`, and `share(value)`, which runs from 0 to 1 along it. */
function linearAxis(title, low, high) {
  return {
    title,
    ticks: (wanted) => roundTicks(low, high, wanted),
    share: (value) => (value - low) / (high - low),
  };
}

function tickText(value) {
  const rounded = Number(value.toPrecision(9));
  return Math.abs(rounded) >= 1e5 ? rounded.toExponential().replace("+", "") : String(rounded);
}

/** An image's rows, as values from 0 to 1. */
function decodeImage({ rows, shades }) {
  const values = Array.from(shades, (shade) => SHADES.indexOf(shade) / (SHADES.length - 1));
  const columns = values.length / rows;
  return Array.from({ length: rows }, (_, row) => values.slice(row * columns, (row + 1) * columns));
}

/** [red, green, blue] for each shade of an image, through evenly spaced #rrggbb colours. */
function palette(colours) {
  const stops = colours.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  return Array.from(SHADES, (_, shade) => {
    const position = (shade / (SHADES.length - 1)) * (stops.length - 1);
    const below = Math.min(Math.floor(position), stops.length - 2);
    return stops[below].map((part, at) => part + (position - below) * (stops[below + 1][at] - part));
  });
}

/** A canvas, its size, and how many of its pixels go to one of the page's. */
function onScreen(canvas) {
  return { canvas, width: canvas.clientWidth, height: canvas.clientHeight, scale: devicePixelRatio };
}

/** A cleared canvas with two axes. */
class Frame {
  constructor({ canvas, width, height, scale }, xAxis, yAxis) {
    const pixels = [width, height].map((size) => Math.round(size * scale));
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
    this.pen = canvas.getContext("2d");
    this.pen.reset();
    this.pen.scale(scale, scale);
    this.pen.font = `11px ${TYPEFACE}`;
    this.xAxis = xAxis;
    this.yAxis = yAxis;
    this.width = width - MARGIN.left - MARGIN.right;
    this.height = height - MARGIN.top - MARGIN.bottom;
    this.bottom = MARGIN.top + this.height;
    this.#drawAxes();
  }

  x(value) {
    return MARGIN.left + this.width * this.xAxis.share(value);
  }

  y(value) {
    return this.bottom - this.height * this.yAxis.share(value);
  }

  /** Through [x, y] points in pixels. */
  line(points, colourName, { width = 1, dashes = [] } = {}) {
    const pen = this.pen;
    pen.beginPath();
    points.forEach(([x, y]) => pen.lineTo(x, y));
    Object.assign(pen, { strokeStyle: colour(colourName), lineWidth: width, lineJoin: "round" });
    pen.setLineDash(dashes);
    pen.stroke();
  }

  /** A line through [x, y] values, shaded beneath. */
  curve(values) {
    const points = values.map(([x, y]) => [this.x(x), this.y(y)]);
    this.line(points, "accent", { width: 1.5 });
    this.pen.lineTo(points.at(-1)[0], this.bottom);
    this.pen.lineTo(points[0][0], this.bottom);
    this.pen.fillStyle = `${colour("accent")}1c`;
    this.pen.fill();
  }

  /** Fills the frame with so many copies side by side. The first row is at the bottom. */
  image(rows, colours, copies = 1) {
    const pixels = new ImageData(rows[0].length, rows.length);
    const paints = palette(colours);
    pixels.data.fill(255);
    rows.forEach((row, up) => {
      const start = (rows.length - 1 - up) * row.length;
      row.forEach((value, across) => {
        const paint = paints[Math.round(value * (paints.length - 1))];
        for (let part = 0; part < 3; part++) pixels.data[4 * (start + across) + part] = paint[part];
      });
    });
    const tile = element("canvas", { width: copies * pixels.width, height: pixels.height });
    for (let copy = 0; copy < copies; copy++) {
      tile.getContext("2d").putImageData(pixels, copy * pixels.width, 0);
    }
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(tile, MARGIN.left, MARGIN.top, this.width, this.height);
  }

  #drawAxes() {
    const { pen, width, height, bottom } = this;
    const { left, top } = MARGIN;
    Object.assign(pen, { fillStyle: colour("muted"), strokeStyle: colour("line") });
    pen.strokeRect(left - 0.5, top - 0.5, width + 1, height + 1);
    Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
    for (const tick of this.yAxis.ticks(height / 48)) {
      pen.fillRect(left - 5, Math.round(this.y(tick)), 4, 1);
      pen.fillText(tickText(tick), left - 8, this.y(tick));
    }
    pen.textAlign = "center";
    for (const tick of this.xAxis.ticks(width / 80)) {
      pen.fillRect(Math.round(this.x(tick)), bottom + 1, 1, 4);
      pen.fillText(tickText(tick), this.x(tick), bottom + 14);
    }
    pen.fillText(this.xAxis.title, left + width / 2, bottom + 29);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText(this.yAxis.title, -(top + height / 2), 13);
    pen.restore();
  }
}
